graphfeed_folder_library(server
  cache_choice.cc cache_keeper.cc event_loop.cc graph_reads.cc host_service.cc link_validation.cc
  loader_queue.cc loader_registry.cc loader_seeds.cc loader_validation.cc masks.cc memory_limit.cc
  partition_service.cc peer_directory.cc ring_socket.cc sampler_pool.cc seed_times.cc server.cc
  view_builder.cc view_features.cc view_store.cc)
target_link_libraries(graphfeed_server
  PUBLIC graphfeed_sampler PRIVATE Boost::headers spdlog::spdlog)
