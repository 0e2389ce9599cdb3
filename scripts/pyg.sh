# What the tests of graphfeed.pyg need besides environment.yml. Sourced by ./dev.

activate_pyg_extras() {
  add_python_packages pyg-extras "$GRAPHFEED_ROOT/scripts/pyg_extras.txt"
}

# Makes a Python that has pyg-lib and the wheel in the given folder. The plain build cannot join
# that environment, whose protobuf is another.
activate_beside_pyg() {
  local own="$GRAPHFEED_ROOT/build-wheel/pyg"
  rm -rf "$own"
  PYTHONPATH='' "$GRAPHFEED_PYG_PYTHON" -m venv --system-site-packages --without-pip "$own"
  PYTHONPATH='' python -m pip --python "$own" install --quiet --no-deps --no-index "$1"/*.whl
  export GRAPHFEED_BESIDE_PYG_PYTHON=$own/bin/python
}
