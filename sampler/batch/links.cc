#include "graphfeed/sampler/batch/links.h"

#include <algorithm>
#include <cstring>

#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

// Sources are stored, and so gathered, in the folder's index width.
void widen_in_place(Scratch<NodeIndex>& nodes, uint32_t index_bytes) {
  for (size_t i = nodes.size(); i-- > 0;) {
    NodeIndex node = 0;
    std::memcpy(&node, reinterpret_cast<const std::byte*>(nodes.data()) + i * index_bytes,
                index_bytes);
    nodes[i] = node;
  }
}

BatchCost find_ends(const PartitionBook& book, RowGather& gather, std::vector<Links>& links) {
  std::vector<RowGather::Selection> selections;
  for (uint32_t relation = 0; relation < links.size(); ++relation) {
    Links& own = links[relation];
    const auto select = [&](ColumnKind kind, auto& out) {
      out.resize(own.size());
      selections.push_back({{kind, relation},
                            std::span<const EdgeIndex>(own.edges),
                            reinterpret_cast<std::byte*>(out.data())});
    };
    if (own.size() == 0) continue;
    select(ColumnKind::kEdgeId, own.ids);
    select(ColumnKind::kEdgeSource, own.sources);
    select(ColumnKind::kEdgeDestination, own.destinations);
  }
  const BatchCost cost = gather.gather(selections);

  for (uint32_t relation = 0; relation < links.size(); ++relation) {
    Links& own = links[relation];
    widen_in_place(own.sources, book.manifest().index_bytes);
    const RelationSchema& schema = book.schema().relations[relation];
    if (own.size() > 0 &&
        (std::ranges::max(own.sources) >= book.node_ranges(schema.source_type).total() ||
         std::ranges::max(own.destinations) >= book.node_ranges(schema.destination_type).total())) {
      fail(ErrorCode::kDamagedData, "an end of a seed {} is out of range; run `graphfeed verify`",
           book.schema().edge_noun(relation));
    }
  }
  return cost;
}

}  // namespace

BatchCost read_links(const PartitionBook& book, const LoaderPlan& plan, const SeedTable& seeds,
                     std::span<const uint64_t> rows, RowGather& gather, std::vector<Links>& links) {
  links.assign(book.schema().relations.size(), {});
  for (const uint64_t row : rows) {
    const Seed& seed = seeds[row];
    Links& own = links[seed.owner];
    own.input_positions.push_back(seed.input_position);
    if (plan.timed()) own.times.push_back(seeds.time(row));
    std::ranges::copy(seeds.negatives(row), std::back_inserter(own.negatives));
    if (!plan.links.from_pairs()) {
      own.edges.push_back(seed.index);
      continue;
    }
    own.ids.push_back(-1);
    own.sources.push_back(seeds.source(row));
    own.destinations.push_back(seed.index);
  }
  return plan.links.from_pairs() ? BatchCost() : find_ends(book, gather, links);
}

}  // namespace graphfeed
