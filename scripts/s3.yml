# The S3 server that the tests start.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - seaweedfs=4
