add_executable(graphfeed-kernels kernels.cc)
target_link_libraries(graphfeed-kernels PRIVATE graphfeed_sampler benchmark::benchmark)
