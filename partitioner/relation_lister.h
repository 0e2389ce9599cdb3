#pragma once

#include "graphfeed/partition_book/ids.h"
#include "graphfeed/partitioner/folder_draft.h"

namespace graphfeed {

// Collects and writes the RelationLists, which say in which relations each node has in-edges. Only
// some node types have them.
class RelationLister {
 public:
  // The draft's `node_starts` must be set.
  explicit RelationLister(FolderDraft& draft);

  bool wants(Adjacency adjacency) const {
    return !adjacency.is_out && is_listed_[adjacency.relation];
  }
  // Records that a node of the partition has edges. Relations must be added in order.
  void add(Adjacency adjacency, uint32_t part, uint64_t node) {
    if (wants(adjacency)) add_listed(adjacency, part, node);
  }

  void write(uint32_t type);

 private:
  struct Entry {
    NodeIndex node;
    uint64_t relation;
  };
  struct OfType {
    void spill();

    LargeVector<uint64_t> counts;  // By node index plus 1.
    std::vector<Entry> entries;    // The latest entries. The rest are in the file.
    std::shared_ptr<ScratchFile> file;
  };

  void add_listed(Adjacency adjacency, uint32_t part, uint64_t node);

  FolderDraft& draft_;
  std::vector<uint8_t> is_listed_;  // By relation.
  std::vector<OfType> types_;
};

}  // namespace graphfeed
