# What the tests of graphfeed.pyg need besides environment.yml. Sourced by ./dev.

activate_pyg_extras() {
  local wanted="$GRAPHFEED_ROOT/scripts/pyg_extras.txt" folder
  folder="$GRAPHFEED_CACHE/pyg-extras-$({ python --version && cat "$wanted"; } | sha256sum | cut -c1-12)"
  if [ ! -e "$folder/.complete" ]; then
    echo "dev: installing Lightning and PyTorch Frame in $folder" >&2
    rm -rf "$folder"
    python -m pip install --quiet --no-deps --target "$folder" --requirement "$wanted"
    touch "$folder/.complete"
  fi
  export PYTHONPATH="$PYTHONPATH:$folder"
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
