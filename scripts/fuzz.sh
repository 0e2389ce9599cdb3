# Runs the fuzzers of tests/fuzz. Sourced by ./dev.

fuzz_targets() {
  basename -s _fuzzer.cc "$GRAPHFEED_ROOT"/tests/fuzz/*_fuzzer.cc
}

run_fuzzer() {
  local target=$1 seconds=$2 folder="$BUILD/fuzz/$1" status=0
  mkdir -p "$folder/corpus" "$folder/tmp"
  echo "dev: fuzzing $target for $seconds s; the log is $folder/log"
  # A fuzzer that finds something does not live to remove its files.
  TMPDIR="$folder/tmp" GRAPHFEED_WRITE_SEEDS="$folder/corpus" "$BUILD/bin/fuzz-$target" \
    -max_total_time="$seconds" -timeout=20 -max_len=8192 -artifact_prefix="$folder/" \
    "$folder/corpus" >"$folder/log" 2>&1 || status=$?
  rm -rf "$folder/tmp"
  if [ "$status" = 0 ]; then
    tail -n 1 "$folder/log"
  else
    grep -v '^#[0-9]' "$folder/log" >&2
  fi
  return "$status"
}

fuzz() {
  local seconds=600 targets=() failed=() target
  while [ $# -gt 0 ]; do
    if [ "$1" = --seconds ]; then
      seconds=${2:-}
      if ! [[ "$seconds" =~ ^[1-9][0-9]*$ ]]; then
        echo "dev: --seconds needs a whole number above 0" >&2 && exit 2
      fi
      shift
    elif fuzz_targets | grep -Fx -- "$1" >/dev/null; then
      targets+=("$1")
    else
      echo "dev: there is no fuzz target $1 (valid: $(fuzz_targets | xargs))" >&2 && exit 2
    fi
    shift
  done
  [ ${#targets[@]} -gt 0 ] || mapfile -t targets < <(fuzz_targets)

  activate_sanitizer asan address
  # Most inputs end in an exception, and those clog the spare stacks that this check needs.
  ASAN_OPTIONS+=:detect_stack_use_after_return=0
  build "${targets[@]/#/fuzz-}"
  for target in "${targets[@]}"; do run_fuzzer "$target" "$seconds" || failed+=("$target"); done
  [ ${#failed[@]} = 0 ] || { echo "dev: findings in: ${failed[*]}" >&2 && exit 1; }
}
