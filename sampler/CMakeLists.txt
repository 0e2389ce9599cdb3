graphfeed_folder_library(sampler
  batch_builder.cc candidates.cc cluster.cc draws.cc edge_lookup.cc edge_view.cc
  excluded_edges.cc hop_sampler.cc hot_nodes.cc layer_draws.cc links.cc loader_plan.cc local_rows.cc
  negatives.cc neighbor_picker.cc node_table.cc numbers.cc peer_directory.cc plan_message.cc
  row_copy.cc row_gather.cc seed_schedule.cc seeder.cc simd.cc thinning.cc weighted_draws.cc)
target_link_libraries(graphfeed_sampler
  PUBLIC graphfeed_partition_book graphfeed_proto graphfeed_shm)

add_executable(graphfeed-sampler sampler_main.cc)
target_link_libraries(graphfeed-sampler PRIVATE graphfeed_sampler)
add_dependencies(product graphfeed-sampler)
