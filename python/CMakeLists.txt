find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# From Python 3.12 on, one module serves every later version.
nanobind_add_module(_core STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS
  binding/batches.cc binding/client.cc binding/conversions.cc binding/feeds.cc binding/messages.cc
  binding/module.cc binding/partitioner.cc binding/pyg_edges.cc binding/pyg_links.cc
  binding/spark_folder.cc binding/spark_tables.cc binding/table_files.cc binding/tables.cc)
target_link_libraries(_core PRIVATE graphfeed_trainer_client graphfeed_proto graphfeed_readers)
graphfeed_compile_together(_core)
add_dependencies(product _core)
if(SKBUILD)
  install(TARGETS _core DESTINATION graphfeed)
  install(FILES _graphfeed_command.py _graphfeed_hook.py graphfeed.pth DESTINATION .)
endif()

# The importable package is made of links, so edits to the Python source need no build.
set(package ${PROJECT_BINARY_DIR}/python/graphfeed)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/graphfeed
  graphfeed/*.py graphfeed/check_gpu graphfeed/distdgl graphfeed/pyg graphfeed/spark
  graphfeed/*.pyi graphfeed/py.typed)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS graphfeed)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/graphfeed/${source} ${package}/${source} SYMBOLIC)
endforeach()
