// Runs a target on its seeds, without libFuzzer.

#include "target.h"

int main() {
  for (const std::string& seed : graphfeed::fuzz::make_seeds())
    graphfeed::fuzz::run(graphfeed::fuzz::Input(seed));
}
