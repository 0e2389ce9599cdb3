add_executable(graphsage graphsage.cc)
target_link_libraries(graphsage PRIVATE Graphfeed::torch)
# The time goes in LibTorch's kernels, so optimising this file would only slow the build.
target_compile_options(graphsage PRIVATE -O0)
