// Joins a target to libFuzzer.

#include "target.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>

void graphfeed::fuzz::expect(bool holds, std::string_view claim, std::string_view detail) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n%s\n", std::string(claim).c_str(),
               std::string(detail).c_str());
  std::abort();
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const char* corpus = std::getenv("GRAPHFEED_WRITE_SEEDS");
  if (!corpus) return 0;
  int number = 0;
  for (const std::string& seed : graphfeed::fuzz::make_seeds()) {
    std::ofstream file(std::string(corpus) + "/seed-" + std::to_string(number++));
    graphfeed::fuzz::expect((file << seed).flush().good(), "a seed can be written to", corpus);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  graphfeed::fuzz::run(graphfeed::fuzz::Input({data, size}));
  return 0;
}
// NOLINTEND(readability-identifier-naming)
