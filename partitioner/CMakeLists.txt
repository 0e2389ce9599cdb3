graphfeed_folder_library(partitioner
  add_features.cc array_file.cc assignment.cc buckets.cc disk_file.cc edge_writer.cc
  feature_inputs.cc feature_writer.cc flat_graph.cc folder_writer.cc forked_task.cc
  large_vector.cc metis_assignment.cc narrowing.cc node_ranks.cc partitioner.cc paths.cc
  ranked_graph.cc row_scatter.cc rows.cc staged_folder.cc stored_graph.cc workspace.cc
  quantize/codes.cc quantize/column_histogram.cc quantize/table_choice.cc
  stream/clustering.cc stream/disk_graph.cc stream/refinement.cc stream/stream_assignment.cc)
target_link_libraries(graphfeed_partitioner
  PUBLIC graphfeed_partition_book PRIVATE Boost::headers ${METIS_LIBRARY})
target_include_directories(graphfeed_partitioner SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
# The encoder's comparisons become vector code only if they need not trap. Without fused
# multiplications, every processor picks the same codes.
set_source_files_properties(quantize/codes.cc quantize/table_choice.cc
  PROPERTIES COMPILE_OPTIONS "-fno-trapping-math;-ffp-contract=off")

add_subdirectory(readers)
add_subdirectory(dgl)
