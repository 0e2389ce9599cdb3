#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "input.h"

namespace graphfeed::fuzz {

// Each target defines these two. An exception that leaves `run` is a finding.
std::vector<std::string> make_seeds();
void run(Input input);

// Ends the process with a finding unless `holds`.
void expect(bool holds, std::string_view claim, std::string_view detail = {});

}  // namespace graphfeed::fuzz
