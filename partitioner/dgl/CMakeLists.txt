add_library(graphfeed_dgl STATIC
  conversion.cc dgl_input.cc feature_files.cc graph_file.cc graphbolt_file.cc id_ranges.cc
  inner_edges.cc local_graph.cc original_ids.cc part_config.cc raw_ids.cc
  reverses.cc tensor_file.cc)
target_link_libraries(graphfeed_dgl
  PUBLIC graphfeed_partitioner PRIVATE graphfeed_readers nlohmann_json::nlohmann_json)
graphfeed_compile_together(graphfeed_dgl)
