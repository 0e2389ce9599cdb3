#pragma once

#include "graphfeed/common/os/object_store.h"
#include "graphfeed/partitioner/append/writer_lock.h"
#include "graphfeed/partitioner/partitioner.h"
#include "graphfeed/partitioner/stored_graph.h"

namespace graphfeed {

struct EdgeRemoval {
  RelationName relation;
  Rows ids;
};

// What a new version has that the one before has not. A type's strings, if it has any here, are
// just those that the changes mention. Nothing has been checked.
struct GraphChanges {
  enum class FeatureNames { kStored, kNew };

  // New nodes and edges. A type's `count` is its number of nodes afterwards.
  GraphInput added;
  // Rows for the nodes and edges that are there. With IDs, they may be only some of a feature's.
  GraphInput features;
  FeatureNames feature_names = FeatureNames::kStored;
  std::vector<EdgeRemoval> removed;
  StoredDTypes store_as;
  // New edges get reverses if the stored ones did. If this is set, it must agree.
  std::optional<bool> undirected;
  // If so, whole numbers may be integers or floats. If not, categories may come as their codes.
  bool from_files = false;
};

// Makes the next version of a folder, whole or not at all. It waits for any other writer, and keeps
// them out for as long as it lives.
class Appender {
 public:
  Appender(const std::string& folder, Workspace& workspace)
      : workspace_(workspace), lock_(on_disk(folder), workspace), stored_(folder) {}

  // Of the newest version so far.
  const PartitionBook& book() const { return stored_.book(); }
  const Manifest& manifest() const { return stored_.manifest(); }

  // Call it once. If nothing changes, there is no new version.
  Manifest apply(GraphChanges changes);

 private:
  Workspace& workspace_;
  WriterLock lock_;
  StoredGraph stored_;
};

}  // namespace graphfeed
