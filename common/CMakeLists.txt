graphfeed_folder_library(common
  dtype.cc error.cc escaping.cc feature_search.cc memory_budget.cc parallel.cc relation_flag.cc schema.cc simd.cc terms.cc
  text.cc time_unit.cc version.cc work_context.cc
  os/child_process.cc os/file.cc os/fork_guard.cc os/mapping.cc os/memory_limit.cc os/message_socket.cc os/module.cc
  os/object_store.cc os/paging.cc os/programs.cc)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS GRAPHFEED_VERSION="${PROJECT_VERSION}")
target_link_libraries(graphfeed_common
  PUBLIC Threads::Threads PRIVATE $<BUILD_LOCAL_INTERFACE:Boost::headers> ${CMAKE_DL_LIBS})

graphfeed_arrow_module(graphfeed-object-store os/arrow_object_store.cc)
