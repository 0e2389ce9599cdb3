graphfeed_folder_library(cli partition_command.cc serve_command.cc verify_command.cc)
target_link_libraries(graphfeed_cli PUBLIC CLI11::CLI11 graphfeed_common
  PRIVATE graphfeed_partitioner graphfeed_server)

add_executable(graphfeed main.cc)
target_compile_definitions(graphfeed PRIVATE GRAPHFEED_VERSION="${PROJECT_VERSION}")
target_link_libraries(graphfeed PRIVATE graphfeed_cli)
add_dependencies(product graphfeed)
