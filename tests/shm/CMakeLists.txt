# The ring's tests alone, for ThreadSanitizer. Of the client they take one file, since the whole
# library would only lengthen that build.
add_executable(graphfeed-ring-tests
  batch_memory_test.cc batch_test.cc ring_test.cc
  ${PROJECT_SOURCE_DIR}/trainer_client/loader/batch_memory.cc)
target_include_directories(graphfeed-ring-tests PRIVATE ..
  $<TARGET_PROPERTY:graphfeed_partitioner,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:graphfeed_trainer_client,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(graphfeed-ring-tests PRIVATE graphfeed_shm GTest::gtest_main)
add_dependencies(cpp-tests graphfeed-ring-tests)
gtest_discover_tests(graphfeed-ring-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
