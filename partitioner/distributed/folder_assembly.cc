#include "graphfeed/partitioner/distributed/folder_assembly.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partitioner/folder_upload.h"
#include "graphfeed/partitioner/folder_writer.h"
#include "graphfeed/partitioner/paths.h"

namespace graphfeed::distributed {

namespace fs = std::filesystem;

FolderAssembly::FolderAssembly(std::string folder, Workspace& workspace)
    : folder_(std::move(folder)),
      workspace_(workspace),
      staged_(is_url(folder_) ? workspace.scratch_folder() + "/.graphfeed-upload" : folder_),
      shared_(is_url(folder_) ? nullptr : std::make_unique<StagedFolder>(folder_)),
      work_(is_url(folder_) ? absolute_path(folder_) + ".graphfeed-work-" + random_hex()
                            : shared_->staging_path("work").string()) {
  if (!is_url(work_)) {
    fs::create_directory(work_);
  } else if (work_.find('/', work_.find("//") + 2) == std::string::npos) {
    refuse("{} is a whole bucket; name a folder in it", quote(folder_));
  }
}

FolderAssembly::~FolderAssembly() {
  try {
    if (is_url(work_)) object_store().remove(work_);
  } catch (const Error& error) {
    workspace_.warn(std::format("the work folder is left: {}", error.what()));
  }
}

void FolderAssembly::begin(const FolderPlan& plan) {
  draft_ =
      std::make_unique<FolderDraft>(staged_, workspace_, plan.manifest, std::vector<Contents>());
}

LargeVector<NodeIndex> FolderAssembly::add_nodes(RankedNodes nodes, LargeVector<Part> part_of) {
  const std::string& name = manifest().schema.node_types.at(manifest().node_starts.size()).name;
  const std::string line = std::format("nodes {} {}\n", quote(name), nodes.ids.count());
  graph_id_.add(std::as_bytes(std::span(line)));
  const auto add_rows = [&](const Rows& rows) {
    for_each_block(rows, [&](uint64_t, const Array& block) { graph_id_.add(block.bytes()); });
  };
  add_rows(nodes.ids);
  if (nodes.strings) {
    add_rows(nodes.strings->offsets);
    add_rows(nodes.strings->bytes);
  }
  return write_nodes(*draft_, nodes, std::move(part_of));
}

void FolderAssembly::make_way() {
  if (is_url(folder_)) clear_url(folder_);
}

void FolderAssembly::take_reports(const std::vector<PartitionReport>& reports) {
  Manifest& manifest = draft_->manifest;
  const Schema& schema = manifest.schema;
  manifest.edge_starts.resize(schema.relations.size());
  manifest.out_edge_starts.resize(schema.relations.size());
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    const uint64_t count = schema.relations[relation].count;
    for (const Adjacency adjacency : manifest.adjacencies_of(relation)) {
      PartitionStarts& starts = manifest.starts_of(adjacency) = {0};
      for (const PartitionReport& report : reports)
        starts.push_back(starts.back() + report.edges.at(adjacency.number()));
      if (starts.back() == count) continue;
      fail(ErrorCode::kInternal, "the partitions have {} of the {} {}s", starts.back(), count,
           schema.edge_noun(relation));
    }
    uint64_t digest = 0;
    for (const PartitionReport& report : reports) digest += report.digests.at(relation);
    const std::string line =
        std::format("edges {} {} {}\n", schema.relation_name(relation).to_string(), count, digest);
    graph_id_.add(std::as_bytes(std::span(line)));
  }
  manifest.graph_id = graph_id_.to_hex();
  uint64_t cut = 0;
  for (const PartitionReport& report : reports) cut += report.cut_edges;
  manifest.history.partitioned = {schema.node_count(), schema.edge_count(), cut};
}

void FolderAssembly::commit(const std::vector<std::string>& attempts,
                            const std::vector<PartitionReport>& reports) {
  take_reports(reports);
  draft_->finish();
  if (is_url(folder_)) return upload_files(staged_.paths_by_name(), folder_, workspace_);
  for (uint32_t part = 0; part < attempts.size(); ++part) {
    fs::rename(fs::path(attempts[part]) / file_names::partition(0),
               staged_.staging_path(file_names::partition(part)));
  }
  staged_.commit();
}

}  // namespace graphfeed::distributed
