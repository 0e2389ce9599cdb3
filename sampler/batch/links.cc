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

BatchCost read_links(const PartitionBook& book, const LoaderPlan& plan, const BatchSeeds& seeds,
                     RowGather& gather, std::vector<Links>& links) {
  links.assign(book.schema().relations.size(), {});
  for (const auto& [relation, group] : seeds.groups) {
    Links& own = links[relation];
    own.input_positions = group.input_positions;
    own.times = group.times;
    own.negatives = group.negatives;
    own.negative_sources = group.negative_sources;
    own.ids.assign(own.size(), -1);
    own.sources.assign(group.sources.begin(), group.sources.end());
    (plan.links.from_pairs() ? own.destinations : own.edges)
        .assign(group.indexes.begin(), group.indexes.end());
  }
  return plan.links.from_pairs() ? BatchCost() : find_ends(book, gather, links);
}

bool are_pairs(const google::protobuf::RepeatedPtrField<v1::RegisterLoaderRequest::Links>& links,
               const BatchSchema& batch) {
  const auto pairs = std::ranges::count_if(links, &v1::RegisterLoaderRequest::Links::has_pairs);
  if (pairs != 0 && pairs != links.size()) refuse("give either edges or pairs, not both");
  if (pairs != 0 && !std::ranges::all_of(batch.edge_labels, &std::vector<uint32_t>::empty))
    refuse("labels: pairs are not stored, and so have no stored labels");
  return pairs != 0;
}

}  // namespace graphfeed
