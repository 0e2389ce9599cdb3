#include "graphfeed/partitioner/partitioner.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/assignment.h"
#include "graphfeed/partitioner/folder_writer.h"
#include "graphfeed/partitioner/narrowing.h"
#include "graphfeed/partitioner/ranked_graph.h"
#include "graphfeed/partitioner/staged_folder.h"

namespace graphfeed {

PartitionMethod parse_partition_method(const std::string& name) {
  if (name == "metis") return PartitionMethod::kMetis;
  if (name == "random") return PartitionMethod::kRandom;
  refuse(R"(there is no partitioning method {} (valid: "metis", "random"))", quote(name));
}

PartitionSummary partition_graph(const std::string& folder, const GraphInput& input,
                                 const PartitionOptions& options, const InterruptCheck& check) {
  if (options.parts < 1 || options.parts > kMaxPartitions) {
    refuse("parts is {} (valid: 1 to {})", options.parts, kMaxPartitions);
  }
  // Made first, so that a bad destination is refused before the long work.
  StagedFolder staged(folder);
  RankedGraph graph = rank_graph(input, options.undirected, check);
  narrow_features(graph, options.store_as, check);
  const Assignment assignment = assign_nodes(graph, options, check);
  PartitionSummary summary = write_folder(graph, assignment, options, staged, check);
  check();
  staged.commit();
  return summary;
}

}  // namespace graphfeed
