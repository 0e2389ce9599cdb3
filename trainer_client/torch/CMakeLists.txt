# Torch's own CMake package looks for CUDA and sets global flags; its three libraries are enough.
find_path(TORCH_INCLUDE_DIR ATen/ATen.h REQUIRED)
find_library(TORCH_LIBRARY torch REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
find_library(TORCH_C10_LIBRARY c10 REQUIRED)

set(include_root ${PROJECT_BINARY_DIR}/include/torch)
file(MAKE_DIRECTORY ${include_root}/graphfeed)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/graphfeed.h ${include_root}/graphfeed/graphfeed.h SYMBOLIC)

add_library(graphfeed_torch STATIC batch.cc embedding.cc graph.cc tensors.cc)
add_library(Graphfeed::torch ALIAS graphfeed_torch)
target_include_directories(graphfeed_torch PUBLIC ${include_root})
target_include_directories(graphfeed_torch SYSTEM PUBLIC
  ${TORCH_INCLUDE_DIR} ${TORCH_INCLUDE_DIR}/torch/csrc/api/include)
target_link_libraries(graphfeed_torch
  PUBLIC graphfeed_trainer_client ${TORCH_LIBRARY} ${TORCH_CPU_LIBRARY} ${TORCH_C10_LIBRARY})
