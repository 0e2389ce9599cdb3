# Builds the wheel. Sourced by ./dev.

# With CUDA 12, whatever nvcc is on PATH: a later runtime would refuse the drivers before 580.
build_cuda_module() {
  local toolkit=$1 folder=$2
  local options=(-DCMAKE_CXX_COMPILER="$toolkit/bin/g++" -DCMAKE_CUDA_HOST_COMPILER="$toolkit/bin/g++"
    -DCMAKE_CUDA_COMPILER="$toolkit/bin/nvcc")
  cmake --fresh -S "$GRAPHFEED_ROOT/trainer_client/device/cuda" -B "$folder" -G Ninja \
    --log-level=WARNING "${options[@]}" >&2
  ninja -C "$folder" --quiet graphfeed-cuda >&2
}

# scikit-build-core makes one for Python 3.11, mostly from the compiler's cache. The main build's
# module, which serves every later Python, the CUDA module and the libraries are then added to it.
build_wheel() {
  local tools toolkit plain="$GRAPHFEED_ROOT/build-wheel/plain" cuda="$GRAPHFEED_ROOT/build-wheel/cuda"
  toolkit=$(ensure_environment cuda "$GRAPHFEED_ROOT/scripts/cuda.yml")
  tools=$(ensure_environment wheel "$GRAPHFEED_ROOT/scripts/wheel.yml")
  build product
  build_cuda_module "$toolkit" "$cuda"
  rm -rf "$plain"
  CC="$PREFIX/bin/gcc" CXX="$PREFIX/bin/g++" PYTHONPATH='' CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) \
    "$tools/bin/python" -m pip wheel --quiet --no-build-isolation --no-deps --no-index \
    --wheel-dir "$plain" -C build-dir=build-wheel -C search.site-packages=false \
    -C cmake.define.CMAKE_PREFIX_PATH="$PREFIX" -C cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -C cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON -C cmake.define.GRAPHFEED_CUDA=OFF \
    "$GRAPHFEED_ROOT"
  PATH="$tools/bin:$PATH" python "$GRAPHFEED_ROOT/scripts/bundle_wheel.py" "$plain"/*.whl \
    --module "$BUILD/python/graphfeed/_core.abi3.so" --environment "$PREFIX" --out "${1:-dist}" \
    --cuda-module "$cuda/bin/graphfeed-cuda.so" --cuda-environment "$toolkit"
}

build_fresh_wheel() {
  export GRAPHFEED_WHEEL_FOLDER="$GRAPHFEED_ROOT/build-wheel/tested"
  rm -rf "$GRAPHFEED_WHEEL_FOLDER"
  build_wheel "$GRAPHFEED_WHEEL_FOLDER"
}

# For the tests: a fresh wheel, and PyPI's packages for the system's Python if that is new enough.
activate_packages() {
  local python=$SYSTEM_PYTHON wanted="$GRAPHFEED_ROOT/scripts/pypi.txt" packages
  "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    python=$(ensure_environment wheel "$GRAPHFEED_ROOT/scripts/wheel.yml")/bin/python
  packages="$GRAPHFEED_CACHE/pypi-$({ "$python" --version && cat "$wanted"; } | sha256sum | cut -c1-12)"
  if [ ! -e "$packages/.complete" ]; then
    echo "dev: installing PyPI's PyTorch, 6 GB, in $packages" >&2
    rm -rf "$packages"
    "$python" -m venv "$packages/installer"
    "$packages/installer/bin/pip" install --quiet --no-cache-dir --no-compile --target "$packages/site" \
      --requirement "$wanted"
    touch "$packages/.complete"
  fi
  export GRAPHFEED_PYPI_PYTHON=$python GRAPHFEED_PYPI_PACKAGES=$packages/site
  build_fresh_wheel
}
