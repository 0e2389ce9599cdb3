# Part of Graphfeed's build, or a project by itself that uses an installed Graphfeed.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET Graphfeed::torch)
  project(GraphfeedExample C CXX)
  find_package(Graphfeed REQUIRED)
endif()

add_executable(graphsage graphsage.cc)
target_link_libraries(graphsage PRIVATE Graphfeed::torch)
# The time goes in LibTorch's kernels, so optimising this file would only slow the build.
target_compile_options(graphsage PRIVATE -O0)
