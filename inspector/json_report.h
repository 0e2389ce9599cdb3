#pragma once

#include <string>

#include "graphfeed/inspector/report.h"

// Each function returns one line of ASCII JSON. Scripts rely on the keys, which are documented in
// docs/guides/inspecting.md.
namespace graphfeed {

std::string report_as_json(const Report& report);
std::string node_as_json(const PartitionBook& book, const NodeDetails& details);
std::string edge_as_json(const PartitionBook& book, const EdgeDetails& details);

}  // namespace graphfeed
