graphfeed_folder_library(server
  blocking_calls.cc cache_choice.cc cache_keeper.cc device_cache_choice.cc event_loop.cc
  graph_reads.cc guarded_handler.cc host_service.cc lent_memory.cc link_validation.cc
  loader_claims.cc loader_contracts.cc
  loader_queue.cc loader_registry.cc loader_seeds.cc loader_terms.cc loader_validation.cc
  local_listener.cc masks.cc metrics_server.cc metrics_text.cc partition_service.cc
  process_status.cc sampler_crew.cc sampler_pool.cc seed_times.cc server.cc server_options.cc
  shard_service.cc table_service.cc view_builder.cc view_features.cc view_store.cc)
target_link_libraries(graphfeed_server
  PUBLIC graphfeed_sampler PRIVATE graphfeed_tables Boost::headers spdlog::spdlog)
graphfeed_compile_together(graphfeed_server)

# It answers a request every few seconds, and optimising Beast would double its build time.
set_source_files_properties(metrics_server.cc PROPERTIES COMPILE_OPTIONS -O0)
