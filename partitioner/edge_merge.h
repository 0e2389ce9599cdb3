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

  NodeIndex node;        // The one that lists it. Both indexes are those of the draft.
  uint64_t neighbor_id;  // With no earlier version, anything that sorts as the IDs do.
  uint64_t id;
  NodeIndex neighbor;
  uint64_t row;  // Of its features.
};

// How one partition's edges of the version before become the draft's: runs of them are kept, and
// new ones come in between.
struct Splice {
  struct Step {
    uint64_t first;  // These two are the run that is kept.
    uint64_t kept;
    uint64_t added;  // After it.
  };

  bool changes_nothing() const { return added.empty() && removed.empty(); }

  std::span<const NewEdge> added;
  std::vector<uint64_t> removed;  // Positions, rising.
  std::vector<Step> steps;
};

// Writes one adjacency of a relation from that of the version before, in one pass over its edges.
// What does not change is shared. New edges are held in memory.
class EdgeMerge {
 public:
  struct Earlier {
    const PartitionBook* book = nullptr;         // Null for a new folder.
    const LargeVector<bool>* removed = nullptr;  // By edge ID. Null if none is.
  };

  // Gives the draft the adjacency's partition starts.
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
