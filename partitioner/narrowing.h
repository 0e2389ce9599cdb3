#pragma once

#include <map>
#include <string>

#include "graphfeed/partitioner/ranked_graph.h"

namespace graphfeed {

// Rounds every node and edge feature of each name to its dtype. A finite value that would become
// infinite is refused.
void narrow_features(RankedGraph& graph, const std::map<std::string, std::string>& dtypes,
                     const InterruptCheck& check);

}  // namespace graphfeed
