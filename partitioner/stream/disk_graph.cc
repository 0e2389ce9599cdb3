#include "graphfeed/partitioner/stream/disk_graph.h"

#include <algorithm>

#include "graphfeed/common/radix_sort.h"
#include "graphfeed/partition_book/range_map.h"
#include "graphfeed/partitioner/buckets.h"

namespace graphfeed {

// Takes edges in any order, and writes them by node, with the weights of parallel edges summed.
class DiskGraph::Builder {
 public:
  // A heavier edge must be added in pieces.
  static constexpr uint32_t kMostWeight = (1 << 16) - 1;

  // `additions` is, for each node, an upper bound on the calls of add() from it.
  Builder(const LargeVector<uint64_t>& additions, Workspace& workspace)
      : workspace_(workspace),
        total_(std::accumulate(additions.begin(), additions.end(), uint64_t{0})),
        starts_(cut_runs(
            additions.size(), [&](uint64_t node) { return additions[node]; },
            Buckets::fitting_size(workspace, total_, 2 * sizeof(Record)), kMostNodes)),
        runs_(starts_),
        buckets_(workspace, starts_.size() - 1, sizeof(Record), total_) {}

  void add(Node from, Node to, uint32_t weight) {
    const uint32_t run = runs_.partition_of(from);
    buckets_.add(
        run, Record{to, static_cast<uint16_t>(from - starts_[run]), static_cast<uint16_t>(weight)});
  }

  void write(DiskGraph& graph) {
    workspace_.begin("listing neighbours", starts_.size() - 1);
    graph.degrees_ = workspace_.allocate<uint32_t>(graph.node_count(), "the nodes' degrees");
    graph.file_ = workspace_.scratch_file();
    uint64_t largest = 0;
    uint64_t largest_sorted = 0;
    for (size_t run = 0; run + 1 < starts_.size(); ++run) {
      largest = std::max(largest, buckets_.size(run));
      if (runs_.size(run) > 1) largest_sorted = std::max(largest_sorted, buckets_.size(run));
    }
    Tally tally(workspace_, std::min(largest, graph.node_count()));
    auto room = workspace_.allocate<Record>(2 * largest_sorted, "a share of the edges");
    for (size_t run = 0; run + 1 < starts_.size(); ++run) {
      buckets_.discard_before(run);
      if (runs_.size(run) == 1) {
        write_hub(run, tally, graph);
      } else {
        write_run(run, room, tally, graph);
      }
      workspace_.advance(1);
    }
    flush(graph);
  }

 private:
  struct Record {
    Node to;
    uint16_t from;  // Within its run.
    uint16_t weight;
  };
  static constexpr uint64_t kMostNodes = 1 << 16;

  // One node may have more records than fit in memory, though not more neighbours.
  void write_hub(size_t run, Tally& tally, DiskGraph& graph) {
    tally.start(buckets_.size(run));
    buckets_.for_each_run(run, [&](std::span<const std::byte> bytes) {
      const std::span records(reinterpret_cast<const Record*>(bytes.data()),
                              bytes.size() / sizeof(Record));
      for (const Record& record : records) tally.add(record.to, record.weight);
    });
    write_node(starts_[run], tally.finish(), graph);
  }

  void write_run(size_t run, std::span<Record> room, Tally& tally, DiskGraph& graph) {
    std::span<Record> sorted = room.first(buckets_.size(run));
    std::span<Record> spare = room.last(sorted.size());
    buckets_.read(run, sorted.data());
    radix_sort(sorted, spare, runs_.size(run) - 1,
               [](const Record& record) { return record.from; });
    for (auto first = sorted.begin(); first != sorted.end();) {
      const uint16_t from = first->from;
      const auto last = std::find_if(first, sorted.end(),
                                     [&](const Record& record) { return record.from != from; });
      tally.start(last - first);
      for (; first != last; ++first) tally.add(first->to, first->weight);
      write_node(starts_[run] + from, tally.finish(), graph);
    }
  }

  void write_node(uint64_t node, std::span<const Tally::Sum> sums, DiskGraph& graph) {
    graph.degrees_[node] = sums.size();
    graph.most_links_ = std::max(graph.most_links_, sums.size());
    for (const Tally::Sum& sum : sums) {
      if (waiting_ == links_.size()) flush(graph);
      links_[waiting_++] = {sum.key,
                            static_cast<uint32_t>(std::min<uint64_t>(sum.weight, UINT32_MAX))};
    }
  }

  void flush(DiskGraph& graph) {
    graph.file_->append(std::as_bytes(std::span(links_).first(std::exchange(waiting_, 0))));
  }

  Workspace& workspace_;
  uint64_t total_;
  std::vector<uint64_t> starts_;
  RangeMap runs_;
  Buckets buckets_;
  std::vector<Link> links_ = std::vector<Link>(kHugePage / sizeof(Link));
  size_t waiting_ = 0;
};

DiskGraph::DiskGraph(const FlatGraph& graph, Workspace& workspace)
    : LinkedNodes(graph.loads(workspace)) {
  Builder builder(graph.degrees(workspace), workspace);
  workspace.begin("grouping edges by node", graph.pair_count());
  graph.for_each_block(workspace, [&](auto pairs, uint32_t weight) {
    for (const auto [one, other] : pairs) {
      builder.add(one, other, weight);
      builder.add(other, one, weight);
    }
  });
  builder.write(*this);
}

DiskGraph::DiskGraph(const DiskGraph& finer, std::span<const Node> cluster_of, uint64_t clusters,
                     Workspace& workspace)
    : LinkedNodes(workspace.allocate<Load>(clusters, "the clusters' weights")) {
  // The extra pieces of heavy edges are not counted; they add at most one in 65,535.
  auto additions = workspace.allocate<uint64_t>(clusters, "the clusters' degrees");
  for (uint64_t node = 0; node < finer.node_count(); ++node) {
    add_to(loads_[cluster_of[node]], finer.loads_[node]);
    additions[cluster_of[node]] += finer.degrees_[node];
  }
  Builder builder(additions, workspace);
  {
    Tally tally(workspace, finer.most_links());
    workspace.begin("joining clusters", finer.link_count());
    finer.for_each_node(workspace, [&](Node node, Links links) {
      for (auto [cluster, _, weight] : weigh_labels(links, cluster_of.data(), tally)) {
        while (cluster != cluster_of[node] && weight > 0) {
          const auto piece =
              static_cast<uint32_t>(std::min<uint64_t>(weight, Builder::kMostWeight));
          builder.add(cluster_of[node], cluster, piece);
          weight -= piece;
        }
      }
    });
  }
  builder.write(*this);
}

DiskGraph::DiskGraph(LargeVector<Load> loads, std::span<const FlatGraph::Pair> pairs,
                     Workspace& workspace)
    : LinkedNodes(std::move(loads)) {
  auto degrees = workspace.allocate<uint64_t>(node_count(), "the clusters' degrees");
  for (const auto [one, other] : pairs) ++degrees[one], ++degrees[other];
  Builder builder(degrees, workspace);
  for (const auto [one, other] : pairs) {
    builder.add(one, other, 1);
    builder.add(other, one, 1);
  }
  builder.write(*this);
}

void DiskGraph::weigh(std::span<const Node> label_of, Workspace& workspace,
                      const Visit& visit) const {
  Tally tally(workspace, most_links_);
  for_each_node(workspace, [&](Node node, Links links) {
    visit(node, weigh_labels(links, label_of.data(), tally));
  });
}

void DiskGraph::weigh(std::span<const Part> label_of, Workspace& workspace,
                      const Visit& visit) const {
  Tally tally(workspace, kMaxPartitions);
  for_each_node(workspace, [&](Node node, Links links) {
    visit(node, weigh_labels(links, label_of.data(), tally));
  });
}

void DiskGraph::for_each_node(Workspace& workspace,
                              const std::function<void(Node, Links)>& visit) const {
  constexpr uint64_t kBlock = 256 * kKiB / sizeof(Link);
  auto block = workspace.allocate<Link>(std::max(kBlock, most_links_) + kLookAhead,
                                        "the neighbours of one node");
  uint64_t offset = 0;
  for (uint64_t node = 0; node < node_count();) {
    uint64_t end = node + 1;
    uint64_t links = degrees_[node];
    while (end < node_count() && links + degrees_[end] <= kBlock) links += degrees_[end++];
    file_->read(offset, std::as_writable_bytes(std::span(block).first(links)));
    offset += links * sizeof(Link);
    for (const Link* next = block.data(); node < end; next += degrees_[node++])
      visit(static_cast<Node>(node), {next, degrees_[node]});
    workspace.advance(links);
  }
}

}  // namespace graphfeed
