graphfeed_folder_library(server
  call_threads.cc event_loop.cc local_listener.cc server.cc server_options.cc
  planning/device_cache_choice.cc planning/leak_warnings.cc planning/link_validation.cc
  planning/loader_claims.cc planning/loader_contracts.cc planning/loader_seeds.cc
  planning/loader_terms.cc planning/loader_validation.cc planning/out_lists.cc planning/seed_lists.cc
  planning/time_options.cc
  scheduling/fair_share.cc scheduling/loader_queue.cc scheduling/loader_registry.cc scheduling/preview_queue.cc
  scheduling/memory_arbiter.cc scheduling/sampler_supervisor.cc scheduling/scheduler.cc
  services/feature_reads.cc services/graph_reads.cc services/served_call.cc
  services/host_service.cc services/lent_memory.cc services/partition_service.cc
  services/shard_service.cc services/table_service.cc services/version_choice.cc
  status/memory_status.cc status/metrics_server.cc status/metrics_text.cc status/process_status.cc
  storage/cache_keeper.cc storage/memory_division.cc storage/residency_keeper.cc
  versions/lease_keeper.cc versions/version_store.cc
  views/followed_edges.cc views/out_edge_indexes.cc views/view_builder.cc views/view_store.cc)
target_link_libraries(graphfeed_server
  PUBLIC graphfeed_sampler PRIVATE graphfeed_tables Boost::headers spdlog::spdlog)
graphfeed_compile_together(graphfeed_server)

# It answers a request every few seconds, and optimising Beast would double its build time.
set_source_files_properties(status/metrics_server.cc PROPERTIES COMPILE_OPTIONS -O0)
