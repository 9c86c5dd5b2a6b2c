# The dependencies alone: under --use-conda, donorwise itself comes from beside the Snakefile.
channels:
  - conda-forge
dependencies:
  - python =3.12
  - anndata =0.12
  - h5py >=3.10
  - jinja2 >=3.1
  - matplotlib-base >=3.8
  - numba >=0.60
  - numpy >=2
  - pandas >=2.2
  - pooch >=1.8
  - pydantic >=2.7
  - pyyaml >=6
  - scanpy >=1.11
  - scikit-image >=0.23
  - scikit-learn >=1.4
  - scipy >=1.13
  - seaborn >=0.13
  - statsmodels >=0.14
  - threadpoolctl >=3.1
  - tqdm >=4.66
  - umap-learn >=0.5.7
  - pip
  - pip:
      - gseapy ==1.3.1
      - obonet >=1
      - pydeseq2 ==0.5.4
