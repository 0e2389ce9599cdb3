find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
find_library(TORCH_C10_LIBRARY c10 REQUIRED)

set(include_root ${PROJECT_BINARY_DIR}/include/torch)
file(MAKE_DIRECTORY ${include_root}/graphfeed)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/graphfeed.h ${include_root}/graphfeed/graphfeed.h SYMBOLIC)

add_library(graphfeed_torch STATIC batch.cc embedding.cc gpu.cc graph.cc sampler.cc tensors.cc)
add_library(Graphfeed::torch ALIAS graphfeed_torch)
target_include_directories(graphfeed_torch PUBLIC $<BUILD_INTERFACE:${include_root}>)
target_compile_features(graphfeed_torch PUBLIC cxx_std_20)
target_include_directories(graphfeed_torch SYSTEM PUBLIC
  ${TORCH_INCLUDE_DIR} ${TORCH_INCLUDE_DIR}/torch/csrc/api/include)
target_link_libraries(graphfeed_torch
  PUBLIC graphfeed_trainer_client ${TORCH_LIBRARY} ${TORCH_CPU_LIBRARY} ${TORCH_C10_LIBRARY}
  PRIVATE graphfeed_proto)
graphfeed_compile_together(graphfeed_torch)

# No symbol of torch_cuda is used by name, so the linker would drop the library, and LibTorch would
# see no GPU.
find_library(TORCH_CUDA_LIBRARY torch_cuda)
if(TORCH_CUDA_LIBRARY)
  target_link_libraries(graphfeed_torch
    PUBLIC "-Wl,--push-state,--no-as-needed,${TORCH_CUDA_LIBRARY},--pop-state")
endif()
