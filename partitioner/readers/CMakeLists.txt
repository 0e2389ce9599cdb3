find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)

# Apart from the partitioner, so that the Python module does not load these libraries.
add_library(graphfeed_readers STATIC zip_archive.cc)
target_link_libraries(graphfeed_readers PUBLIC graphfeed_partitioner PRIVATE ${ZIP_LIBRARY})
target_include_directories(graphfeed_readers SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
