#pragma once

#include <tuple>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/partitioner/relation_lister.h"

namespace graphfeed {

class ArrayWriter;

struct NewEdge {
  bool operator<(const NewEdge& other) const {
    return std::tie(node, neighbor_id, id) < std::tie(other.node, other.neighbor_id, other.id);
  }

  NodeIndex node;        // The node whose list has the edge. Both node indexes are the draft's.
  uint64_t neighbor_id;  // With no earlier version, any value that sorts as the IDs do.
  uint64_t id;
  NodeIndex neighbor;
  uint64_t row;  // The edge's row in the new features.
};

// How one partition's edges change from the previous version to the draft: runs of stored edges are
// kept, and new edges are inserted between the runs.
struct Splice {
  struct Step {
    uint64_t first;  // The kept run is `kept` edges from position `first`.
    uint64_t kept;
    uint64_t added;  // How many new edges follow the run.
  };

  bool changes_nothing() const { return added.empty() && removed.empty(); }

  std::span<const NewEdge> added;
  std::vector<uint64_t> removed;  // Positions, ascending.
  std::vector<Step> steps;
};

// Writes one adjacency of a relation by merging new edges into the previous version's, in one pass.
// Arrays that do not change are shared with that version. The new edges are held in memory.
class EdgeMerge {
 public:
  struct Earlier {
    const PartitionBook* book = nullptr;         // Null for a new folder.
    const LargeVector<bool>* removed = nullptr;  // By edge ID. Null if no edge is removed.
  };

  // Also sets the adjacency's partition starts in the draft's manifest.
  EdgeMerge(FolderDraft& draft, Adjacency adjacency, LargeVector<NewEdge> added, Earlier earlier);

  void write(RelationLister& lister);

  // In storage order.
  std::span<const NewEdge> added() const { return added_; }
  const Splice& splice(uint32_t part) const { return splices_[part]; }

 private:
  void plan(uint32_t part, Splice& splice) const;
  template <typename Visit>
  void for_each_list(uint32_t part, Visit visit) const;
  void write_neighbors(uint32_t part);
  void write_ids(uint32_t part, ArrayWriter& out);
  void write_by_id(uint32_t part);
  void convert_by_id();

  FolderDraft& draft_;
  const Adjacency adjacency_;
  const PartitionStarts& nodes_;
  LargeVector<NewEdge> added_;
  const Earlier earlier_;
  std::vector<Splice> splices_;  // By partition.
};

}  // namespace graphfeed
