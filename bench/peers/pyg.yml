channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pyg-lib
  - pytorch_cluster
  - pytorch_sparse
  - pytorch_geometric
  - pandas
  - pyarrow
  - pytest
  - scipy
  - pytorch=*=cpu*
