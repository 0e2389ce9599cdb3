# Instruments every target, for Clang. docs/internals/testing.md has the commands that use this.
set(GRAPHFEED_SANITIZE "" CACHE STRING "Empty, address (which adds undefined) or thread")
if(NOT GRAPHFEED_SANITIZE)
  return()
endif()

if(GRAPHFEED_SANITIZE STREQUAL "address")
  # With coverage counters, so that the tests and the fuzzers share one build.
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link)
elseif(GRAPHFEED_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "GRAPHFEED_SANITIZE is ${GRAPHFEED_SANITIZE} (valid: address, thread)")
endif()

set(CMAKE_CXX_FLAGS_RELEASE -O1)
add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
add_link_options(${sanitizers})
# libstdc++ asks for some loops to be unrolled, and Clang warns where instrumented ones cannot be.
add_compile_options(-Wno-pass-failed)
# AddressSanitizer does not know where a mapped array ends, but a span does.
add_compile_definitions(_GLIBCXX_ASSERTIONS)

# The dependencies were built by GCC, without sanitizers. These two settings keep Abseil's hash
# tables and the mangled names of templates compatible with them.
add_compile_definitions(NDEBUG_SANITIZER)
add_compile_options(-fclang-abi-compat=17)
