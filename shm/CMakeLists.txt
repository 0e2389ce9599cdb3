graphfeed_folder_library(shm batch_reader.cc batch_writer.cc ring.cc)
target_link_libraries(graphfeed_shm PUBLIC graphfeed_common)
