graphfeed_folder_library(partitioner
  add_features.cc array_file.cc assignment.cc buckets.cc disk_file.cc edge_writer.cc
  feature_inputs.cc feature_writer.cc flat_graph.cc folder_writer.cc forked_task.cc
  large_vector.cc metis_assignment.cc narrowing.cc node_ranks.cc partitioner.cc paths.cc
  ranked_graph.cc row_scatter.cc rows.cc staged_folder.cc stored_graph.cc workspace.cc
  stream/clustering.cc stream/disk_graph.cc stream/refinement.cc stream/stream_assignment.cc)
target_link_libraries(graphfeed_partitioner
  PUBLIC graphfeed_partition_book PRIVATE Boost::headers ${METIS_LIBRARY})
target_include_directories(graphfeed_partitioner SYSTEM PRIVATE ${METIS_INCLUDE_DIR})

add_subdirectory(readers)
add_subdirectory(dgl)
