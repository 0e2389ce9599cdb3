#include "graphfeed/partitioner/distributed/folder_plan.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/folder_writer.h"
#include "graphfeed/partitioner/narrowing.h"
#include "graphfeed/partitioner/shared_meanings.h"

namespace graphfeed::distributed {

FolderPlan plan_folder(GraphInput outline, const PartitionOptions& options, Workspace& workspace) {
  for (const auto& [name, dtype] : options.store_as) {
    if (dtype != "8bit" && dtype != "4bit") continue;
    refuse(R"({} cannot be stored in {} on Spark (valid: "float16", "bfloat16", "float32"))",
           quote(name), dtype);
  }
  check_time_scales(outline, workspace);
  RankedGraph graph = rank_graph(outline, workspace);
  const Schema given = graph.schema;
  narrow_features(graph, options.store_as, workspace);
  return {draft_manifest(graph, options), given};
}

}  // namespace graphfeed::distributed
