# The compiler of `./dev test --asan`, `./dev test --tsan` and `./dev fuzz`; libFuzzer needs Clang.
# The libraries that they link are those of environment.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22
  - compiler-rt=22
  - llvm-tools=22  # Has the symbolizer, which puts names and lines in reports.
  # The standard library of the normal build. Clang takes the newest GCC that it finds.
  - libgcc-devel_linux-64=15
  - libstdcxx-devel_linux-64=15
