graphfeed_folder_library(trainer_client
  connection.cc connection_reads.cc job_environment.cc private_servers.cc row_buffers.cc
  server_channel.cc version_pin.cc
  device/batch_uploader.cc device/device_feed.cc device/devices.cc device/host_copies.cc
  device/upload_thread.cc
  loader/batch_memory.cc loader/batch_view.cc loader/feed.cc loader/loader_request.cc
  loader/registration.cc loader/request_queue.cc loader/request_stream.cc loader/sampler_feed.cc loader/subscription.cc
  tables/gradients.cc tables/saved_job.cc tables/steps.cc tables/table.cc tables/table_calls.cc)
target_link_libraries(graphfeed_trainer_client
  PUBLIC graphfeed_common graphfeed_shm PRIVATE graphfeed_proto graphfeed_uploads)
graphfeed_compile_together(graphfeed_trainer_client)

add_subdirectory(device/cuda)
if(TARGET graphfeed-cuda)
  add_dependencies(product graphfeed-cuda)
endif()
