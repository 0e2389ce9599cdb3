#pragma once

#include <string>
#include <vector>

#include "graphfeed/inspector/survey.h"

namespace graphfeed {

// A partition gets a warning if it is more than this many times the mean.
inline constexpr double kMostImbalance = 1.25;

struct Warning {
  std::string code;  // For scripts. docs/guides/inspecting.md lists them.
  std::string message;
  std::string advice;
};

std::vector<Warning> find_warnings(const PartitionBook& book, const TrainMask& mask,
                                   const Survey& survey);

}  // namespace graphfeed
