graphfeed_folder_library(sampler
  batch/batch_builder.cc batch/batch_draft.cc batch/batch_seeds.cc batch/excluded_edges.cc
  batch/drawn_edges.cc batch/expansion.cc batch/links.cc batch/loader_plan.cc batch/negatives.cc
  batch/pending_rows.cc batch/requests.cc batch/seed_resolver.cc batch/seed_schedule.cc batch/seed_times.cc batch/time_scale.cc
  batch/seeder.cc batch/thinning.cc batch/view_features.cc
  cluster/cluster.cc cluster/edge_lookup.cc cluster/held_picker.cc cluster/hop_request.cc
  cluster/hop_sampler.cc cluster/peer_directory.cc
  expansions/bidirectional_hop.cc expansions/fanouts.cc expansions/hop_expansion.cc expansions/induced_hop.cc
  expansions/node2vec.cc expansions/visit_expansion.cc expansions/walk_expansion.cc expansions/walkers.cc
  kernels/blocked_edges.cc kernels/candidates.cc kernels/compression.cc kernels/draws.cc kernels/edge_paging.cc kernels/edge_view.cc
  kernels/layer_draws.cc kernels/neighbor_picker.cc kernels/node_filter.cc kernels/node_table.cc kernels/numbers.cc kernels/weighted_draws.cc
  rows/hot_nodes.cc rows/local_rows.cc rows/lookups.cc rows/masks.cc rows/row_copy.cc rows/row_gather.cc
  rows/row_locator.cc rows/row_store.cc rows/widening.cc
  rows/cache/cache_choice.cc rows/cache/look_ahead_cache.cc
  rows/disk/bulk_reader.cc rows/disk/disk_rows.cc rows/disk/residency.cc rows/disk/residency_plan.cc)
target_link_libraries(graphfeed_sampler
  PUBLIC graphfeed_partition_book graphfeed_proto graphfeed_shm PRIVATE ${URING_LIBRARY} ${XXHASH_LIBRARY})

add_executable(graphfeed-sampler sampler_main.cc server_socket.cc)
target_link_libraries(graphfeed-sampler PRIVATE graphfeed_sampler)
add_dependencies(product graphfeed-sampler)
