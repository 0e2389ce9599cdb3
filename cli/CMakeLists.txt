graphfeed_folder_library(cli
  add_feature_command.cc
  append_command.cc
  check_gpu_command.cc
  demo_command.cc
  file_arguments.cc
  folder_command.cc
  graph_arguments.cc
  ids_command.cc
  import_dgl_command.cc
  inspect_command.cc
  job_arguments.cc
  job_commands.cc
  job_folder.cc
  partition_command.cc
  progress.cc
  python_module.cc
  serve_command.cc
  server_arguments.cc
  status_command.cc
  status_format.cc
  summary_format.cc
  verify_command.cc
  version_commands.cc
  work_arguments.cc)
target_link_libraries(graphfeed_cli PUBLIC CLI11::CLI11 graphfeed_common
  PRIVATE graphfeed_deploy graphfeed_dgl graphfeed_inspector graphfeed_readers graphfeed_server
  nlohmann_json::nlohmann_json)
graphfeed_compile_together(graphfeed_cli)
# These files only parse flags, and optimising CLI11 in each would triple their build time.
target_compile_options(graphfeed_cli PUBLIC -O0)

add_executable(graphfeed main.cc)
target_link_libraries(graphfeed PRIVATE graphfeed_cli)
add_dependencies(product graphfeed)
