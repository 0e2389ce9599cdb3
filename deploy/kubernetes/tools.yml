# What `./dev test --deploy` checks the manifests with.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - kubernetes-server
  - kubernetes-client
  - etcd
