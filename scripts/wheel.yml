# What `./dev wheel` needs besides environment.yml. Its Python is the oldest that the wheel serves.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - nanobind=2
  - patchelf>=0.18
  - pip
  - scikit-build-core=1
  - wheel
