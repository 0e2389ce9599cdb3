# These run on a simulated GPU. trainer_client/device/cuda builds the same checks for a real one.
add_library(graphfeed_simulated_gpu OBJECT pinned_pages.cc simulated_device.cc simulated_rig.cc)
target_include_directories(graphfeed_simulated_gpu PUBLIC . ${PROJECT_SOURCE_DIR}/trainer_client/device/cuda)
target_include_directories(graphfeed_simulated_gpu SYSTEM PUBLIC ${URING_INCLUDE_DIR})
target_link_libraries(graphfeed_simulated_gpu PUBLIC graphfeed_uploads ${URING_LIBRARY})

add_library(graphfeed-simulated-gpu MODULE)
set_target_properties(graphfeed-simulated-gpu PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_executable(graphfeed-simulated-checks upload_checks.cc)
add_executable(graphfeed-simulated-bench ${PROJECT_SOURCE_DIR}/bench/gpu_uploads.cc)
foreach(target graphfeed-simulated-gpu graphfeed-simulated-checks graphfeed-simulated-bench)
  target_link_libraries(${target} PRIVATE graphfeed_simulated_gpu Threads::Threads)
  add_dependencies(cpp-tests ${target})
endforeach()
add_test(NAME UploadChecks.Simulated COMMAND graphfeed-simulated-checks)
# The benchmark fails if the two ways give different rows. Its times mean nothing here.
add_test(NAME UploadBenchmark.Simulated COMMAND graphfeed-simulated-bench 5000)

graphfeed_test(graphfeed-upload-tests SOURCES uploader_test.cc LIBRARIES graphfeed_simulated_gpu)
