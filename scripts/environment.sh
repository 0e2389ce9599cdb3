# Creates conda environments in the user's cache folder. Sourced by ./dev.

GRAPHFEED_CACHE="${XDG_CACHE_HOME:-$HOME/.cache}/graphfeed"

create_with_rattler() {
  local file=$1 prefix=$2 tools="$GRAPHFEED_CACHE/rattler" python=python3
  if ! command -v python3 >/dev/null; then
    echo "dev: found none of micromamba, mamba, conda or python3 on PATH; install one" >&2
    return 1
  fi
  if ! PYTHONPATH="$tools" python3 -c 'import rattler' 2>/dev/null; then
    if ! python3 -m pip --version >/dev/null 2>&1; then
      python3 -m venv "$tools-pip" || {
        echo "dev: python3 has neither pip nor venv; install one of them, or micromamba" >&2
        return 1
      }
      python="$tools-pip/bin/python"
    fi
    "$python" -m pip install --quiet --upgrade --target "$tools" py-rattler || return 1
  fi
  PYTHONPATH="$tools" python3 "$GRAPHFEED_ROOT/scripts/create_with_rattler.py" "$file" "$prefix"
}

create_environment() {
  local file=$1 prefix=$2
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$prefix" --file "$file"
  elif command -v mamba >/dev/null; then
    mamba env create --yes --quiet --prefix "$prefix" --file "$file"
  elif command -v conda >/dev/null; then
    conda env create --quiet --prefix "$prefix" --file "$file"
  else
    create_with_rattler "$file" "$prefix"
  fi
}

# Prints the prefix of the environment that FILE describes, creating it if need be.
# The prefix is named after the file's contents, so checkouts that differ do not fight over it.
ensure_environment() {
  local name=$1 file=$2 prefix
  prefix="$GRAPHFEED_CACHE/$name-$(sha256sum <"$file" | cut -c1-12)"
  mkdir -p "$GRAPHFEED_CACHE"
  (
    flock 9
    [ -e "$prefix/.complete" ] && exit 0
    echo "dev: creating the environment in $prefix"
    rm -rf "$prefix"
    create_environment "$file" "$prefix" && touch "$prefix/.complete"
  ) 9>"$GRAPHFEED_CACHE/$name.lock" >&2 || return 1
  echo "$prefix"
}

# Puts the packages that a file lists on Python's path, without their dependencies.
add_python_packages() {
  local name=$1 wanted=$2 folder
  folder="$GRAPHFEED_CACHE/$name-$({ python --version && cat "$wanted"; } | sha256sum | cut -c1-12)"
  if [ ! -e "$folder/.complete" ]; then
    echo "dev: installing the packages of $wanted in $folder" >&2
    rm -rf "$folder"
    python -m pip install --quiet --no-deps --target "$folder" --requirement "$wanted"
    touch "$folder/.complete"
  fi
  export PYTHONPATH="$PYTHONPATH:$folder"
}
