#pragma once

#include <string>

#include "graphfeed/inspector/lookup.h"

namespace graphfeed {

std::string node_as_text(const PartitionBook& book, const NodeDetails& details);
std::string edge_as_text(const PartitionBook& book, const EdgeDetails& details);

}  // namespace graphfeed
