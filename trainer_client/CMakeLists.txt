graphfeed_folder_library(trainer_client
  batch_memory.cc batch_uploader.cc batch_view.cc connection.cc device_feed.cc devices.cc feed.cc
  gradients.cc job_environment.cc loader_request.cc private_servers.cc registration.cc
  row_buffers.cc server_link.cc steps.cc subscription.cc supervised_server.cc table.cc
  table_calls.cc)
target_link_libraries(graphfeed_trainer_client
  PUBLIC graphfeed_common graphfeed_shm PRIVATE graphfeed_proto graphfeed_uploads)
graphfeed_compile_together(graphfeed_trainer_client)

add_subdirectory(cuda)
if(TARGET graphfeed-cuda)
  add_dependencies(product graphfeed-cuda)
endif()
