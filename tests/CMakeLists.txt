include(GoogleTest)

# The C++ tests and the programs that they start.
add_custom_target(cpp-tests)

# The tests of what threads share, which ThreadSanitizer runs too. Of the server they take one file,
# since the whole library would bring the sampler into that build.
add_executable(graphfeed-thread-tests
  common/memory_budget_test.cc
  common/work_context_test.cc
  proto/rpc/calls_test.cc
  server/call_threads_test.cc
  tables/meetings_test.cc
  tables/shard_test.cc
  tables/table_host_test.cc
  ${PROJECT_SOURCE_DIR}/server/call_threads.cc)
target_include_directories(graphfeed-thread-tests PRIVATE .
  $<TARGET_PROPERTY:graphfeed_partitioner,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:graphfeed_server,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(graphfeed-thread-tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_compile_options(graphfeed-thread-tests PRIVATE -O1)
target_link_libraries(graphfeed-thread-tests PRIVATE graphfeed_tables GTest::gtest_main)
graphfeed_compile_together(graphfeed-thread-tests)
add_dependencies(cpp-tests graphfeed-thread-tests)
gtest_discover_tests(graphfeed-thread-tests
  DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)

if(GRAPHFEED_SANITIZE STREQUAL "thread")
  target_sources(graphfeed-thread-tests PRIVATE support/grpc_hand_overs.cc)
  set_source_files_properties(support/grpc_hand_overs.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(graphfeed-thread-tests PRIVATE gRPC::grpc++)
  add_subdirectory(shm)
  return()
endif()

function(graphfeed_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE graphfeed_partitioner ${test_LIBRARIES} GTest::gtest_main)
  graphfeed_compile_together(${name})
  add_dependencies(${name} graphfeed graphfeed-sampler)
  add_dependencies(cpp-tests ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

graphfeed_test(graphfeed-tests
  SOURCES
    common/random_test.cc
    partition_book/damage_test.cc
    partition_book/range_map_test.cc
    partition_book/sorted_set_test.cc
    partition_book/truncation_guard_test.cc
    proto/rpc/framing_test.cc
    proto/rpc/outage_test.cc
    sampler/kernels/blocked_edges_test.cc
    sampler/kernels/draws_test.cc
    sampler/rows/disk/bulk_reader_test.cc
    sampler/rows/hot_nodes_test.cc
    sampler/rows/cache/look_ahead_cache_test.cc
    sampler/rows/disk/residency_plan_test.cc
    sampler/kernels/node_filter_test.cc
    sampler/kernels/node_table_test.cc
    sampler/rows/row_copy_test.cc
    sampler/rows/widening_test.cc
    server/scheduling/fair_share_test.cc
    server/scheduling/loader_queue_test.cc
    server/scheduling/memory_arbiter_test.cc
    server/scheduling/preview_queue_test.cc
    server/services/protocol_test.cc
    server/services/table_protocol_test.cc
    server/services/version_protocol_test.cc
    shm/batch_memory_test.cc
    shm/batch_test.cc
    shm/ring_test.cc
    tables/file_roots_test.cc
    tables/ledger_test.cc
    trainer_client/loader/batch_view_test.cc
  LIBRARIES graphfeed_server graphfeed_tables graphfeed_trainer_client)

if(GRAPHFEED_BUILD_TORCH)
  graphfeed_test(graphfeed-torch-tests
    SOURCES
      trainer_client/torch/torch_client_test.cc
      trainer_client/torch/torch_expansions_test.cc
      trainer_client/torch/torch_tables_test.cc
      trainer_client/torch/torch_versions_test.cc
    LIBRARIES Graphfeed::torch)
  target_compile_definitions(graphfeed-torch-tests
    PRIVATE GRAPHFEED_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
endif()

add_subdirectory(cuda)
add_subdirectory(fuzz EXCLUDE_FROM_ALL)
