# Only `./dev fuzz` compiles these. The normal build lists them too, for clang-tidy.
include_directories(..)

add_library(graphfeed_fuzz_target OBJECT target.cc)
target_link_libraries(graphfeed_fuzz_target PUBLIC graphfeed_common)

add_library(graphfeed_fuzz_folder STATIC book_uses.cc small_folder.cc)
target_link_libraries(graphfeed_fuzz_folder PUBLIC graphfeed_partitioner graphfeed_server)

function(graphfeed_fuzzer name library)
  add_executable(fuzz-${name} ${name}_fuzzer.cc ${ARGN})
  target_link_libraries(fuzz-${name} PRIVATE graphfeed_fuzz_target ${library})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endfunction()

graphfeed_fuzzer(batch graphfeed_trainer_client)
graphfeed_fuzzer(framing graphfeed_proto)
graphfeed_fuzzer(manifest graphfeed_fuzz_folder json_mutator.cc)
graphfeed_fuzzer(partition graphfeed_fuzz_folder)
graphfeed_fuzzer(text graphfeed_readers)

graphfeed_fuzzer(checkpoint graphfeed_tables json_mutator.cc)
target_compile_definitions(fuzz-checkpoint PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/data")

graphfeed_fuzzer(dgl graphfeed_dgl json_mutator.cc)
target_compile_definitions(fuzz-dgl PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/data/distdgl")
target_include_directories(fuzz-dgl SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
target_link_libraries(fuzz-dgl PRIVATE ${ZIP_LIBRARY})
