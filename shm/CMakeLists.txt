graphfeed_folder_library(shm
  batch_reader.cc batch_tensors.cc batch_writer.cc ring.cc shared_memory.cc)
target_link_libraries(graphfeed_shm PUBLIC graphfeed_common)
