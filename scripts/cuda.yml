# Builds the wheel's CUDA module. A later CUDA 12 would make PTX that the first drivers cannot read.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-version=12.0
  - cuda-nvcc-impl
  - cuda-cudart-static
  - cuda-cccl
  - gxx=12  # The newest that this nvcc takes.
