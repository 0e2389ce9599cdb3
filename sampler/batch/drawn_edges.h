#pragma once

#include <span>

#include "graphfeed/sampler/kernels/node_table.h"

namespace graphfeed {

struct DrawnEdge {
  BatchPosition source;
  BatchPosition destination;
  EdgeIndex index;  // Zero unless the plan wants the edges' IDs or features.
};

// Edges grouped by destination. They take under a third of the memory traffic of DrawnEdges.
struct EdgeRuns {
  struct Run {
    BatchPosition destination;
    uint32_t size;
  };

  void clear() {
    runs.clear();
    sources.clear();
    indexes.clear();
  }

  Scratch<Run> runs;
  Scratch<BatchPosition> sources;
  Scratch<EdgeIndex> indexes;  // Empty unless the plan wants the edges' IDs or features.
};

// A buffer of one relation's edges between a batch's nodes, before they are written to the batch.
class DrawnEdges {
 public:
  void start_batch();

  // `ends` has the positions of the picked nodes, followed by those of the nodes that picked them.
  // With `once`, an edge is dropped if this batch has already drawn an edge with the same ends from
  // the other end.
  void add(std::span<const int64_t> ends, std::span<const EdgeIndex> indexes, bool are_out,
           bool once);

  // A stable sort by one end. Every position must be below `nodes`.
  void sort_by(BatchPosition DrawnEdge::* end, uint64_t nodes);

  Scratch<DrawnEdge> edges;

 private:
  void drop_repeats(size_t first, bool are_out);

  NodeTable<uint64_t> pairs_{uint64_t{1} << 61};
  Scratch<uint8_t> first_drawn_out_;  // By the pair's number.
  Scratch<uint64_t> keys_;
  Scratch<int64_t> numbers_;
  Scratch<uint32_t> starts_;
  Scratch<DrawnEdge> sorted_;
};

}  // namespace graphfeed
