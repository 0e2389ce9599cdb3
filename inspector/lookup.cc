#include "graphfeed/inspector/lookup.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/edge_search.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/shards.h"
#include "graphfeed/partition_book/verify.h"

namespace graphfeed {
namespace {

// Returns -1, which is never an ID, if the text is not a number.
UserId parse_id(const std::string& text) { return number_from<UserId>(text).value_or(-1); }

NodeIndex find_node(const PartitionBook& book, uint32_t type, const std::string& text) {
  const bool is_string = book.schema().node_types[type].string_ids;
  const auto index =
      book.ids(type).find(is_string ? encode_string(book, type, text) : parse_id(text));
  if (index) return *index;
  // A damaged ID map could have hidden the node.
  verify_nodes(book, type);
  refuse("there is no {} {} (valid: {})", book.schema().node_noun(type), quote(text),
         book.ids(type).describe_valid());
}

std::vector<FeatureRow> read_features(const PartitionBook& book, ColumnId id, uint64_t index,
                                      const std::vector<FeatureSchema>& features) {
  std::vector<FeatureRow> rows;
  for (; id.feature < features.size(); ++id.feature)
    rows.push_back(decode_row(features[id.feature], book.column(id).row(index)));
  return rows;
}

// The edges of one relation in one held partition, by their positions in it.
class Shard {
 public:
  Shard(const PartitionBook& book, uint32_t relation, uint32_t part)
      : book_(book), schema_(book.schema().relations[relation]), relation_(relation), part_(part) {
    verify_adjacency(book, {relation}, part);
  }

  UserId id(uint64_t edge) const {
    return shard_of<UserId>(book_, {ColumnKind::kEdgeId, relation_}, part_)[edge];
  }

  NamedNode source(uint64_t edge) const {
    return with_neighbors(book_, {relation_}, part_, [&](auto sources) {
      return name_node(book_, schema_.source_type, sources[edge]);
    });
  }

  NamedNode destination(uint64_t edge) const {
    const uint64_t node = book_.lists({relation_}, part_).node_of(edge);
    return name_node(book_, schema_.destination_type,
                     book_.node_ranges(schema_.destination_type).start(part_) + node);
  }

 private:
  const PartitionBook& book_;
  const RelationSchema& schema_;
  uint32_t relation_;
  uint32_t part_;
};

Neighbors in_neighbors(const PartitionBook& book, uint32_t relation, NodeIndex node,
                       uint64_t limit) {
  const RangeMap& ranges = book.node_ranges(book.schema().relations[relation].destination_type);
  const uint32_t part = ranges.partition_of(node);
  const Shard shard(book, relation, part);
  const EdgeLists::Run run = book.lists({relation}, part).run_of(node - ranges.start(part));
  Neighbors found{relation, run.size()};
  for (uint64_t edge = run.first; edge < run.end && found.first.size() < limit; ++edge)
    found.first.push_back({shard.source(edge), shard.id(edge)});
  return found;
}

// Edges are stored with their destinations, so finding out-edges takes a pass over all edges.
Neighbors out_neighbors(const PartitionBook& book, uint32_t relation, NodeIndex node,
                        uint64_t limit) {
  Neighbors found{relation};
  for (const uint32_t part : book.held()) {
    const Shard shard(book, relation, part);
    with_neighbors(book, {relation}, part, [&](auto sources) {
      for (uint64_t edge = 0; edge < sources.size(); ++edge) {
        if (sources[edge] == node && found.count++ < limit)
          found.first.push_back({shard.destination(edge), shard.id(edge)});
      }
    });
  }
  return found;
}

std::optional<EdgeIndex> find_edge(const PartitionBook& book, uint32_t relation, uint64_t id) {
  const ColumnId ids{ColumnKind::kEdgeId, relation};
  const RangeMap& ranges = book.edge_ranges(relation);
  if (const EdgeIndex index = find_held_edges(book, relation, {&id, 1}).front(); index != kNoEdge) {
    // The arrays disagree. Verifying them throws an error that names the damaged file.
    if (book.holds(ranges.partition_of(index)) &&
        *reinterpret_cast<const uint64_t*>(book.column(ids).row(index)) != id)
      verify_edges(book, relation);
    return index;
  }
  for (const uint32_t part : book.held()) {
    const auto held = shard_of<uint64_t>(book, ids, part);
    const auto found = std::ranges::find(held, id);
    if (found != held.end()) return ranges.start(part) + (found - held.begin());
  }
  return std::nullopt;
}

}  // namespace

std::string NamedNode::label() const { return string ? quote(*string) : std::to_string(id); }

NamedNode name_node(const PartitionBook& book, uint32_t type, NodeIndex index) {
  NamedNode node{type, book.ids(type).user_ids()[index], std::nullopt,
                 book.node_ranges(type).partition_of(index)};
  if (!book.schema().node_types[type].string_ids) return node;
  if (static_cast<uint64_t>(node.id) >= book.string_ids(type).count())
    book.fail_damaged(array_names::node_ids(type), std::format("entry {} is out of range", index));
  node.string = book.string_ids(type).decode(node.id);
  return node;
}

NodeDetails look_up_node(const PartitionBook& book, uint32_t type, const std::string& id,
                         uint64_t limit) {
  const Schema& schema = book.schema();
  const NodeIndex index = find_node(book, type, id);
  NodeDetails details{name_node(book, type, index)};
  details.present = book.holds(details.node.partition);
  if (details.present) {
    details.features = read_features(book, {ColumnKind::kNodeFeature, type}, index,
                                     schema.node_types[type].features);
  }
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    if (details.present && schema.relations[relation].destination_type == type)
      details.in.push_back(in_neighbors(book, relation, index, limit));
    if (schema.relations[relation].source_type == type)
      details.out.push_back(out_neighbors(book, relation, index, limit));
  }
  return details;
}

EdgeDetails look_up_edge(const PartitionBook& book, uint32_t relation, const std::string& id) {
  const RangeMap& ranges = book.edge_ranges(relation);
  const std::string noun = book.schema().edge_noun(relation);
  const uint64_t number = parse_id_below(id, book.schema().relations[relation].id_count(), noun);
  EdgeDetails details{relation, static_cast<UserId>(number)};
  const std::optional<EdgeIndex> index = find_edge(book, relation, number);
  if (!index && book.holds_all()) {
    verify_edges(book, relation);
    refuse("the {} {} has been removed", noun, number);
  }
  if (!index) return details;
  const uint32_t part = ranges.partition_of(*index);
  details.partition = part;
  details.present = book.holds(part);
  if (!details.present) return details;

  const Shard shard(book, relation, part);
  details.source = shard.source(*index - ranges.start(part));
  details.destination = shard.destination(*index - ranges.start(part));
  details.features = read_features(book, {ColumnKind::kEdgeFeature, relation}, *index,
                                   book.schema().relations[relation].features);
  return details;
}

UserId encode_string(const PartitionBook& book, uint32_t type, const std::string& string) {
  if (const auto id = book.string_ids(type).encode(string)) return *id;
  verify_nodes(book, type);
  refuse("there is no {} {}; `graphfeed ids` lists the strings", book.schema().node_noun(type),
         quote(string));
}

uint64_t parse_id_below(const std::string& text, uint64_t count, const std::string& noun) {
  const auto id = static_cast<uint64_t>(parse_id(text));
  if (id < count) return id;
  refuse("there is no {} {} (valid: {})", noun, quote(text),
         count == 0 ? "none" : std::format("0 to {}", count - 1));
}

}  // namespace graphfeed
