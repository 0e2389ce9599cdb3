# Only `./dev fuzz` links these with libFuzzer. Every build runs each on its seeds, as a test.
include_directories(..)
add_compile_options(-O1)

add_library(graphfeed_fuzz_target OBJECT target.cc)
target_link_libraries(graphfeed_fuzz_target PUBLIC graphfeed_common)
add_library(graphfeed_fuzz_replay OBJECT replay.cc)
target_link_libraries(graphfeed_fuzz_replay PUBLIC graphfeed_common)

add_library(graphfeed_fuzz_folder STATIC book_uses.cc small_folder.cc)
target_link_libraries(graphfeed_fuzz_folder PUBLIC graphfeed_partitioner graphfeed_server)
target_compile_definitions(graphfeed_fuzz_folder
  PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/data")

function(graphfeed_fuzzer name library)
  add_library(fuzz_${name} OBJECT ${name}_fuzzer.cc)
  target_link_libraries(fuzz_${name} PUBLIC ${library})

  add_executable(fuzz-${name} ${ARGN})
  target_link_libraries(fuzz-${name} PRIVATE fuzz_${name} graphfeed_fuzz_target)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)

  add_executable(replay-${name})
  target_link_libraries(replay-${name}
    PRIVATE fuzz_${name} graphfeed_fuzz_target graphfeed_fuzz_replay)
  set_target_properties(replay-${name} PROPERTIES EXCLUDE_FROM_ALL OFF)
  add_dependencies(cpp-tests replay-${name})
  add_test(NAME FuzzSeeds.${name} COMMAND replay-${name})
  set_tests_properties(FuzzSeeds.${name} PROPERTIES TIMEOUT 300)
endfunction()

graphfeed_fuzzer(batch graphfeed_trainer_client)
graphfeed_fuzzer(framing graphfeed_proto)
graphfeed_fuzzer(manifest graphfeed_fuzz_folder json_mutator.cc)
graphfeed_fuzzer(partition graphfeed_fuzz_folder)
graphfeed_fuzzer(text graphfeed_readers)
target_link_libraries(fuzz_text PUBLIC graphfeed_arrow_readers)
foreach(program fuzz-text replay-text)
  target_link_libraries(${program} PRIVATE graphfeed_arrow_readers)
endforeach()

graphfeed_fuzzer(checkpoint graphfeed_tables json_mutator.cc)
target_compile_definitions(fuzz_checkpoint PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/data")

graphfeed_fuzzer(dgl graphfeed_dgl json_mutator.cc)
target_compile_definitions(fuzz_dgl PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/data/distdgl")
target_include_directories(fuzz_dgl SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
target_link_libraries(fuzz_dgl PUBLIC ${ZIP_LIBRARY})
