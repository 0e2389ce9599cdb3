graphfeed_folder_library(partition_book
  checksum.cc contents.cc edge_search.cc fetched_folder.cc host_shares.cc id_map.cc json_files.cc manifest.cc mapped_arrays.cc
  names.cc partition_book.cc quantization_json.cc range_map.cc sorted_set.cc string_ids.cc
  truncation_guard.cc verify.cc verify_edge_ids.cc verify_edges.cc verify_nodes.cc versions.cc)
target_link_libraries(graphfeed_partition_book
  PUBLIC graphfeed_common PRIVATE nlohmann_json::nlohmann_json ${XXHASH_LIBRARY})
