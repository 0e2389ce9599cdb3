#pragma once

#include <set>

#include "graphfeed/partitioner/append/row_changes.h"

namespace graphfeed {

// Validates and writes the rows that an append gives for stored nodes and edges: whole features,
// and patches to some rows of a feature.
class FeatureChanges {
 public:
  // `schema` is the draft's. It must have the new counts, and the features are added to it.
  FeatureChanges(const StoredGraph& stored, const GraphChanges& changes, Schema& schema,
                 Workspace& workspace);

  bool is_empty() const { return patches_.empty() && !has_whole_; }
  // Whether any stored row is replaced.
  bool replaces() const { return replaces_; }
  const Patches& patches() const { return patches_; }

  void write_whole_features(FolderDraft& draft) const;

 private:
  // Whether `features` has the name. Throws if that contradicts GraphChanges::feature_names.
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
  RankedGraph whole_;  // Holds only the features that are given whole.
  Patches patches_;
  // The names seen so far.
  std::set<std::pair<const std::vector<FeatureSchema>*, std::string>> named_;
  bool has_whole_ = false;
  bool replaces_ = false;
};

}  // namespace graphfeed
