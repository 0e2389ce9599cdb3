# Arrow and what it links take long to load, so code that uses it is a module, loaded on first use.
function(graphfeed_arrow_module name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE graphfeed_common Parquet::parquet_shared)
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(product ${name})
endfunction()
