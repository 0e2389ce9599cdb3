# Compiles the target's files a dozen at a time, since most of a small file's time goes on the
# headers of protobuf, CLI11 or LibTorch, and on std::format. A file with its own compile options is
# compiled alone. The sampler and the partitioner do not use this, so that no other file affects the
# inlining of their loops.
function(graphfeed_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endfunction()
