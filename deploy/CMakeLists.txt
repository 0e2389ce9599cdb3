graphfeed_folder_library(deploy
  host.cc host_file.cc host_peers.cc job_output.cc launcher.cc lifeline.cc line_pump.cc
  remote_shell.cc reporter.cc restarts.cc standing_call.cc stop_signal.cc trainers.cc)
target_link_libraries(graphfeed_deploy
  PUBLIC graphfeed_proto PRIVATE Boost::headers graphfeed_partition_book)
graphfeed_compile_together(graphfeed_deploy)

add_executable(graphfeed-guard guard_main.cc)
target_link_libraries(graphfeed-guard PRIVATE graphfeed_common)
add_dependencies(product graphfeed-guard)
