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

// The changes that an append makes. A type's strings, if it has any here, are only those that the
// changes mention. Nothing has been validated.
struct GraphChanges {
  enum class FeatureNames { kStored, kNew };

  // New nodes and edges. A type's `count` is its number of nodes afterwards.
  GraphInput added;
  // Rows for stored nodes and edges. Rows with IDs may cover only part of a feature.
  GraphInput features;
  FeatureNames feature_names = FeatureNames::kStored;
  std::vector<EdgeRemoval> removed;
  StoredDTypes store_as;
  // New edges get reverses if the stored ones did. If this is set, it must agree with them.
  std::optional<bool> undirected;
  // Whether the rows come from files, where whole numbers may be read as integers or as floats.
  // Only rows that do not come from files may give categories as their codes.
  bool from_files = false;
};

// Writes the next version of a partition folder, completely or not at all. The constructor blocks
// until any other writer has finished, and other writers are locked out until destruction.
class Appender {
 public:
  Appender(const std::string& folder, Workspace& workspace)
      : workspace_(workspace), lock_(on_disk(folder), workspace), stored_(folder) {}

  // These describe the newest version before the append.
  const PartitionBook& book() const { return stored_.book(); }
  const Manifest& manifest() const { return stored_.manifest(); }

  // Call it only once. Returns the resulting manifest. If nothing changes, no version is written.
  Manifest apply(GraphChanges changes);

 private:
  Workspace& workspace_;
  WriterLock lock_;
  StoredGraph stored_;
};

}  // namespace graphfeed
