graphfeed_folder_library(partitioner
  array_file.cc assignment.cc csv_reader.cc folder_writer.cc forked_task.cc metis_assignment.cc
  narrowing.cc npy_reader.cc partitioner.cc ranked_graph.cc readers.cc staged_folder.cc)
target_link_libraries(graphfeed_partitioner
  PUBLIC graphfeed_partition_book PRIVATE ${METIS_LIBRARY})
target_include_directories(graphfeed_partitioner SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
