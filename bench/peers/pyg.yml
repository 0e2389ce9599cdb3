channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pyg-lib
  - pytorch_geometric
  - scipy
  - pytorch=*=cpu*
