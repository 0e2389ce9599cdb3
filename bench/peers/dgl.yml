channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - dgl=2.3.0
  - torchdata=0.7.1
  - numpy<2
  - pandas
  - pydantic
  - pyyaml
  - scipy
  - setuptools<80
