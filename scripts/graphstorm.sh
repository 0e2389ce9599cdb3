# Makes a Python that has DGL, GraphStorm and the wheel. Sourced by ./dev.

# GraphStorm imports these without declaring them, for one transform that nothing here uses.
add_empty_autogluon() {
  local top=$1/autogluon/tabular
  local inner=$top/models/mitra/_internal
  mkdir -p "$inner"/{config,core,data}
  for module in "$top/__init__" "$inner"/{config/enums,core/trainer_finetune,data/dataset_finetune}; do
    echo 'def __getattr__(name): return None if name[0].isupper() else getattr(object, name)' >"$module.py"
  done
}

# Needs DGL's environment, and a wheel in the given folder.
activate_graphstorm() {
  local wanted="$GRAPHFEED_ROOT/bench/peers/graphstorm.txt" own="$GRAPHFEED_ROOT/build-wheel/graphstorm"
  local site=lib/python3.11/site-packages shared
  shared="$GRAPHFEED_CACHE/graphstorm-$({ echo "$GRAPHFEED_DGL_PYTHON" && cat "$wanted"; } | sha256sum | cut -c1-12)"
  if [ ! -e "$shared/.complete" ]; then
    echo "dev: installing GraphStorm in $shared" >&2
    rm -rf "$shared"
    PYTHONPATH='' "$GRAPHFEED_DGL_PYTHON" -m venv --system-site-packages "$shared"
    PYTHONPATH='' "$shared/bin/pip" install --quiet --no-cache-dir --requirement "$wanted"
    add_empty_autogluon "$shared/$site"
    touch "$shared/.complete"
  fi
  rm -rf "$own"
  PYTHONPATH='' "$GRAPHFEED_DGL_PYTHON" -m venv --system-site-packages --without-pip "$own"
  echo "$shared/$site" >"$own/$site/graphstorm.pth"
  PYTHONPATH='' python -m pip --python "$own" install --quiet --no-deps --no-index "$1"/*.whl
  export GRAPHFEED_GRAPHSTORM_PYTHON=$own/bin/python
}
