# For the method `scvi`. Conda picks a GPU build of PyTorch where the machine has a driver.
channels:
  - conda-forge
dependencies:
  - python =3.12
  - anndata =0.13.4
  - numba =0.68.0
  - psutil =7.2.2
  - pydantic =2.14.1
  - pytorch =2.10.0
  - pyyaml =6.0.3
  - scanpy =1.12.4
  - scvi-tools =1.4.2
  - threadpoolctl =3.7.0
  - tqdm =4.70.1
