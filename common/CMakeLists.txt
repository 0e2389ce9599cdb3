graphfeed_folder_library(common
  child_process.cc dtype.cc error.cc escaping.cc file.cc mapping.cc memory_limit.cc
  message_socket.cc module.cc programs.cc relation_flag.cc schema.cc terms.cc text.cc version.cc)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS GRAPHFEED_VERSION="${PROJECT_VERSION}")
target_link_libraries(graphfeed_common
  PUBLIC Threads::Threads PRIVATE $<BUILD_LOCAL_INTERFACE:Boost::headers> ${CMAKE_DL_LIBS})
