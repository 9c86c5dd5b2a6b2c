# For the method `scvi`. Conda picks a GPU build of PyTorch where the machine has a driver.
channels:
  - conda-forge
dependencies:
  - python =3.12
  - numba >=0.60
  - pydantic >=2.7
  - pyyaml >=6
  - scvi-tools >=1.3,<2
  - threadpoolctl >=3.1
