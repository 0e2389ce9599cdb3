# Builds and tests under sanitizers. Sourced by ./dev.

# Points `build` at the folder build-NAME, and at Clang with the sanitizer KIND.
activate_sanitizer() {
  local name=$1 kind=$2 clang
  clang=$(ensure_environment sanitizers "$GRAPHFEED_ROOT/scripts/sanitizers.yml")
  BUILD="$GRAPHFEED_ROOT/build-$name"
  CMAKE_OPTIONS=(
    -DCMAKE_CXX_COMPILER="$clang/bin/clang++" -DCMAKE_C_COMPILER="$clang/bin/clang"
    -DGRAPHFEED_SANITIZE="$kind" -DGRAPHFEED_BUILD_PYTHON=OFF -DGRAPHFEED_CUDA=OFF
  )
  local shared="external_symbolizer_path='$clang/bin/llvm-symbolizer'"
  # Protobuf's headers mark its containers' spare room, which its library then fills unmarked.
  export ASAN_OPTIONS="$shared:detect_container_overflow=0:handle_abort=1"
  export UBSAN_OPTIONS="$shared:print_stacktrace=1"
  export TSAN_OPTIONS="$shared:halt_on_error=1:suppressions='$GRAPHFEED_ROOT/scripts/tsan_suppressions.txt'"
}

# Arguments go to ctest. Reports go to files, because a test can pass although a server or sampler
# that it started has made one.
run_sanitized_tests() {
  local reports="$BUILD/reports" status=0 report
  build cpp-tests
  rm -rf "$reports"
  mkdir "$reports"
  local log=":log_path='$reports/report':log_exe_name=1"
  ASAN_OPTIONS+=$log UBSAN_OPTIONS+=$log TSAN_OPTIONS+=$log
  ctest --test-dir "$BUILD" --output-on-failure --no-tests=error -j "$(nproc)" "$@" || status=$?
  for report in "$reports"/*; do
    [ -e "$report" ] || continue
    cat "$report" >&2
    echo "dev: a sanitizer made the report above, which is kept in $report" >&2
    status=1
  done
  return "$status"
}
