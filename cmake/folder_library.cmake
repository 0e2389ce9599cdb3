# Makes the current folder the library graphfeed_NAME, included as "graphfeed/NAME/...".
# Each library gets an include root that holds only its own folder, so including a header of a
# library that is not linked fails to compile.
function(graphfeed_folder_library name)
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root}/graphfeed)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/graphfeed/${name} SYMBOLIC)
  add_library(graphfeed_${name} STATIC ${ARGN})
  target_include_directories(graphfeed_${name} PUBLIC $<BUILD_INTERFACE:${include_root}>)
endfunction()
