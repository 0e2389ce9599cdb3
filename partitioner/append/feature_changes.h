#pragma once

#include <set>

#include "graphfeed/partitioner/append/row_changes.h"

namespace graphfeed {

// The rows that are given for stored nodes and edges: whole features, and patches.
class FeatureChanges {
 public:
  // `schema` is the draft's. It has the new counts, and gets the features.
  FeatureChanges(const StoredGraph& stored, const GraphChanges& changes, Schema& schema,
                 Workspace& workspace);

  bool is_empty() const { return patches_.empty() && !has_whole_; }
  // Whether a row that the graph had is changed.
  bool replaces() const { return replaces_; }
  const Patches& patches() const { return patches_; }

  void write_whole_features(FolderDraft& draft) const;

 private:
  // Whether the owner has the feature. Refuses a name that is not as asked for.
  bool is_stored(const std::vector<FeatureSchema>& features, const std::string& name,
                 const std::string& noun);
  void take_nodes(const NodeTypeInput& given);
  void take_edges(const RelationInput& given);
  void patch_edges(uint32_t relation, const FeatureInput& feature);
  void add_patch(ColumnId column, const Rows& rows, std::span<const uint64_t> indexes,
                 const IdList& list);
  void narrow_whole_features();

  const StoredGraph& stored_;
  const GraphChanges& changes_;
  Schema& schema_;
  Workspace& workspace_;
  RankedGraph whole_;  // Its schema has only these features.
  Patches patches_;
  std::set<std::pair<const std::vector<FeatureSchema>*, std::string>> named_;  // By owner.
  bool has_whole_ = false;
  bool replaces_ = false;
};

}  // namespace graphfeed
