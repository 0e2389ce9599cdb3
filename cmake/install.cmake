# Installs the programs and the C++ client. A wheel has the programs inside its Python package.
if(SKBUILD)
  set(program_folder graphfeed/bin)
else()
  set(program_folder ${CMAKE_INSTALL_BINDIR})
endif()
# Modules go beside the programs, where they are looked for.
foreach(target graphfeed graphfeed-guard graphfeed-sampler graphfeed-readers
               graphfeed-object-store               graphfeed-parquet-writer graphfeed-cuda)
  if(TARGET ${target})
    install(TARGETS ${target} DESTINATION ${program_folder})
  endif()
endforeach()

if(NOT GRAPHFEED_BUILD_TORCH)
  return()
endif()

set_target_properties(graphfeed_torch PROPERTIES EXPORT_NAME torch)
install(TARGETS graphfeed_common graphfeed_proto graphfeed_shm graphfeed_uploads
  graphfeed_trainer_client graphfeed_torch
  EXPORT GraphfeedTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# Install only the headers that graphfeed.h includes, directly or not. docs/reference/cpp.md says
# which of their names are public.
set(headers trainer_client/torch/graphfeed.h)
set(installed "")
while(headers)
  list(POP_FRONT headers header)
  list(APPEND installed ${header})
  file(STRINGS ${header} includes REGEX "^#include \"graphfeed/")
  list(TRANSFORM includes REPLACE "^#include \"graphfeed/(.*)\".*" "\\1")
  list(APPEND headers ${includes})
  list(REMOVE_DUPLICATES headers)
  list(REMOVE_ITEM headers ${installed})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  cmake_path(GET header PARENT_PATH folder)
  if(header MATCHES "/graphfeed.h$")
    set(folder "")
  endif()
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/graphfeed/${folder})
endwhile()

# Released headers keep their include paths, through forwarding headers. Those paths lack the
# subfolders that the headers are in.
foreach(header IN LISTS installed)
  string(REGEX REPLACE "/(os|loader|tables)/" "/" released ${header})
  string(REGEX REPLACE "^shm/(batch_cost|batch_schema|ring_geometry)" "common/\\1" released ${released})
  if(NOT released STREQUAL header)
    file(CONFIGURE OUTPUT forwarding/${released} CONTENT "#include \"graphfeed/${header}\"\n")
  endif()
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/forwarding/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/graphfeed)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Graphfeed)
install(EXPORT GraphfeedTargets NAMESPACE Graphfeed:: DESTINATION ${package_folder})
configure_package_config_file(cmake/GraphfeedConfig.cmake.in GraphfeedConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(GraphfeedConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/GraphfeedConfig.cmake
  ${PROJECT_BINARY_DIR}/GraphfeedConfigVersion.cmake DESTINATION ${package_folder})
