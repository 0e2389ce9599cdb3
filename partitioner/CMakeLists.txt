graphfeed_folder_library(partitioner
  array_writer.cc assignment.cc buckets.cc disk_file.cc edge_merge.cc edge_numbering.cc
  edge_writer.cc feature_inputs.cc feature_writer.cc flat_graph.cc folder_draft.cc folder_upload.cc
  folder_writer.cc forked_task.cc large_vector.cc metis_assignment.cc narrowing.cc node_ranks.cc partitioner.cc
  paths.cc ranked_graph.cc relation_lister.cc row_scatter.cc rows.cc shared_meanings.cc
  staged_folder.cc stored_graph.cc time_rows.cc workspace.cc
  append/append.cc append/conforming.cc append/edge_changes.cc append/feature_changes.cc
  append/given_ids.cc append/new_nodes.cc append/node_arrays.cc append/node_placement.cc
  append/prune.cc append/row_changes.cc append/sharing.cc append/writer_lock.cc
  distributed/folder_assembly.cc distributed/folder_plan.cc distributed/partition_edges.cc
  distributed/partition_writer.cc distributed/propagation.cc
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
