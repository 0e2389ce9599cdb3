#include "graphfeed/partitioner/partitioner.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/partitioner/assignment.h"
#include "graphfeed/partitioner/folder_upload.h"
#include "graphfeed/partitioner/folder_writer.h"
#include "graphfeed/partitioner/narrowing.h"
#include "graphfeed/partitioner/ranked_graph.h"
#include "graphfeed/partitioner/staged_folder.h"
#include "graphfeed/partitioner/stored_graph.h"

namespace graphfeed {
namespace {

// A folder that is partitioned again in place may have been appended to since it was read.
void check_nothing_is_lost(const std::string& folder, const GraphInput& input) {
  if (input.partitioning_id.empty() || !is_partition_folder(folder)) return;
  const std::string now = read_manifest(folder).partitioning_id;
  if (partitioning_in(now) == partitioning_in(input.partitioning_id) &&
      version_in(now) > version_in(input.partitioning_id))
    refuse("{} was changed by another command meanwhile; run this one again", quote(folder));
}

}  // namespace

PartitionMethod parse_partition_method(const std::string& name) {
  if (name == "metis") return PartitionMethod::kMetis;
  if (name == "stream") return PartitionMethod::kStream;
  if (name == "random") return PartitionMethod::kRandom;
  refuse(R"(there is no partitioning method {} (valid: "metis", "stream", "random"))", quote(name));
}

void check_request(const std::string& folder, const PartitionOptions& options) {
  if (options.parts < 1 || options.parts > kMaxPartitions) {
    refuse("parts is {} (valid: 1 to {})", options.parts, kMaxPartitions);
  }
  is_url(folder) ? check_replaceable_url(folder) : check_replaceable(folder);
}

PartitionSummary partition_graph(const std::string& folder, const GraphInput& input,
                                 const PartitionOptions& options, Workspace& workspace) {
  check_request(folder, options);
  StagedFolder staged(is_url(folder) ? workspace.scratch_folder() + "/.graphfeed-upload" : folder);
  RankedGraph graph = rank_graph(input, workspace);
  narrow_features(graph, options.store_as, workspace);
  survey_edges(graph, workspace);
  PartitionSummary summary =
      write_folder(graph, assign_nodes(graph, options, workspace), options, staged, workspace);
  if (is_url(folder)) {
    clear_url(folder);
    upload_files(staged.paths_by_name(), folder, workspace);
    return summary;
  }
  workspace.begin("flushing to disk", 0);
  staged.commit([&] { check_nothing_is_lost(folder, input); });
  return summary;
}

PartitionSummary partition_graph(const std::string& folder, const GraphInput& input,
                                 const PartitionOptions& options) {
  Workspace workspace(folder);
  return partition_graph(folder, input, options, workspace);
}

}  // namespace graphfeed
