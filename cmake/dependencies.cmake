# Finds every library that the build needs, and names all that are missing at once.
set(missing "")

# A conda compiler's own environment goes before the system. One library from /usr would put the
# system's older libstdc++ first on the run-time path.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
cmake_path(GET compiler_folder PARENT_PATH compiler_prefix)
if(IS_DIRECTORY "${compiler_prefix}/conda-meta")
  list(APPEND CMAKE_PREFIX_PATH "${compiler_prefix}")
endif()

# The first argument of both macros is conda-forge's name for the package.
macro(graphfeed_need_package conda_name)
  find_package(${ARGN} QUIET)
  if(NOT ${ARGV1}_FOUND)
    list(APPEND missing ${conda_name})
  endif()
endmacro()

macro(graphfeed_need_library conda_name prefix header library)
  find_path(${prefix}_INCLUDE_DIR ${header})
  find_library(${prefix}_LIBRARY ${library})
  if(NOT ${prefix}_INCLUDE_DIR OR NOT ${prefix}_LIBRARY)
    list(APPEND missing ${conda_name})
  endif()
endmacro()

include(CheckIncludeFileCXX)
check_include_file_cxx(format GRAPHFEED_HAS_FORMAT)
if(NOT GRAPHFEED_HAS_FORMAT)
  list(APPEND missing gxx)
endif()

find_package(Threads REQUIRED)
graphfeed_need_package(libboost-devel Boost CONFIG)
graphfeed_need_package(libprotobuf Protobuf CONFIG)
graphfeed_need_package(libgrpc gRPC CONFIG)
graphfeed_need_package(cli11 CLI11 CONFIG)
graphfeed_need_package(nlohmann_json nlohmann_json CONFIG)
graphfeed_need_package(icu ICU COMPONENTS uc)
graphfeed_need_package(libparquet Parquet CONFIG)
graphfeed_need_package(spdlog spdlog CONFIG)
graphfeed_need_package(yaml-cpp yaml-cpp CONFIG)
graphfeed_need_package(zlib ZLIB)
graphfeed_need_library(libzip ZIP zip.h zip)
graphfeed_need_library(liburing URING liburing.h uring)
graphfeed_need_library(metis METIS metis.h metis)
graphfeed_need_library(xxhash XXHASH xxhash.h xxhash)
if(GRAPHFEED_BUILD_TORCH)
  # Torch's own CMake package looks for CUDA and sets global flags; its libraries are enough.
  graphfeed_need_library(libtorch TORCH ATen/ATen.h torch)
  if(TORCH_INCLUDE_DIR)
    file(STRINGS ${TORCH_INCLUDE_DIR}/c10/core/Stream.h gives_streams REGEX native_handle)
    if(NOT gives_streams)
      list(APPEND missing libtorch)
    endif()
  endif()
endif()
if(GRAPHFEED_BUILD_TESTS)
  graphfeed_need_package(gtest GTest CONFIG)
  graphfeed_need_package(benchmark benchmark CONFIG)
endif()

if(missing)
  list(JOIN missing " " names)
  message(FATAL_ERROR
    " Graphfeed cannot be built, as these are missing or too old: ${names}\n"
    " Those are their names in conda-forge. docs/guides/installing.md says how to get them all.")
endif()
