#include "graphfeed/partitioner/ranked_graph.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/integers.h"

namespace graphfeed {
namespace {

// One end of a relation's edges.
struct EdgeEnds {
  const Array* ids;
  std::string what;
};

template <typename Integer>
UserId checked_id(Integer value, const std::string& what, uint64_t row) {
  if (std::cmp_less(+value, 0) || !std::in_range<UserId>(+value)) {
    refuse("{}: {} at row {} is not a node ID (valid: 0 to 2^63 - 1)", what, +value, row);
  }
  return static_cast<UserId>(+value);
}

void append_ids(const Array& array, const std::string& what, std::vector<UserId>& ids) {
  with_integers(array, what, [&](auto values) {
    for (uint64_t row = 0; row < values.size(); ++row) {
      ids.push_back(checked_id(values[row], what, row));
    }
  });
}

std::vector<UserId> mentioned_ids(const std::vector<EdgeEnds>& ends) {
  std::vector<UserId> ids;
  for (const EdgeEnds& end : ends) append_ids(*end.ids, end.what, ids);
  const uint64_t limit = ids.empty() ? 0 : std::ranges::max(ids) + uint64_t{1};
  if (limit > 8 * ids.size()) {
    std::ranges::sort(ids);
    return {ids.begin(), std::unique(ids.begin(), ids.end())};
  }
  // A bitmap is then smaller than the list, and far quicker than sorting it.
  std::vector<bool> seen(limit);
  for (const UserId id : ids) seen[id] = true;
  std::vector<UserId> distinct;
  for (uint64_t id = 0; id < limit; ++id) {
    if (seen[id]) distinct.push_back(static_cast<UserId>(id));
  }
  return distinct;
}

void rank_given_ids(const Array& given, const std::string& noun, RankedNodes& nodes) {
  std::vector<UserId> by_row;
  append_ids(given, noun + " IDs", by_row);
  nodes.rows.resize(by_row.size());
  std::iota(nodes.rows.begin(), nodes.rows.end(), 0);
  std::ranges::stable_sort(nodes.rows, {}, [&](uint64_t row) { return by_row[row]; });
  for (const uint64_t row : nodes.rows) {
    if (!nodes.ids.empty() && nodes.ids.back() == by_row[row]) {
      refuse("{} IDs: {} is at both row {} and row {}", noun, by_row[row],
             nodes.rows[nodes.ids.size() - 1], row);
    }
    nodes.ids.push_back(by_row[row]);
  }
}

// Rows alone say how many nodes there are only if no edge reaches beyond them.
void check_rows_cover_edges(uint64_t rows, const std::string& what,
                            const std::vector<EdgeEnds>& ends, bool may_have_header = false) {
  uint64_t needed = 0;
  for (const EdgeEnds& end : ends) {
    with_integers(*end.ids, end.what, [&](auto values) {
      for (uint64_t row = 0; row < values.size(); ++row) {
        needed = std::max(needed, checked_id(values[row], end.what, row) + uint64_t{1});
      }
    });
  }
  if (may_have_header && rows == needed + 1) {
    refuse(
        "{} has one row more than the edges need, and its first line could be a header of column "
        "numbers; remove that line, or give the node count",
        what);
  }
  if (needed <= rows) return;
  refuse(
      "{} has {} rows for {} nodes (edges mention ID {}); give a row for each ID from 0, or give "
      "the node IDs that the rows belong to",
      what, rows, needed, needed - 1);
}

RankedNodes rank_nodes(const NodeTypeInput& input, const std::string& noun,
                       const std::vector<EdgeEnds>& ends) {
  RankedNodes nodes{.assignment = input.assignment};
  if (input.count && *input.count < 0)
    refuse("the {} count is {} (valid: 0 or more)", noun, *input.count);
  if (input.ids) {
    rank_given_ids(*input.ids, noun, nodes);
    if (input.count && std::cmp_not_equal(*input.count, nodes.ids.size())) {
      refuse("there are {} {} IDs for {} nodes", nodes.ids.size(), noun, *input.count);
    }
    return nodes;
  }
  if (!input.count && input.features.empty() && !input.assignment) {
    nodes.ids = mentioned_ids(ends);
    return nodes;
  }
  if (input.count) {
    nodes.ids.resize(*input.count);
  } else if (!input.features.empty()) {
    const FeatureInput& first = input.features.front();
    nodes.ids.resize(first.rows.rows());
    check_rows_cover_edges(nodes.ids.size(), noun + " feature " + quote(first.name), ends,
                           first.may_have_header);
  } else {
    nodes.ids.resize(input.assignment->rows());
    check_rows_cover_edges(nodes.ids.size(), "the " + noun + " assignment", ends);
  }
  std::iota(nodes.ids.begin(), nodes.ids.end(), 0);
  return nodes;
}

Array rank_ends(const EdgeEnds& ends, const std::vector<UserId>& ids, const std::string& noun) {
  const bool dense = ids.empty() || std::cmp_equal(ids.back(), ids.size() - 1);
  // Dense int64 IDs are their own ranks, which saves a copy of the largest input.
  const bool reusable = dense && size_of(ends.ids->dtype) == sizeof(NodeRank);
  std::vector<NodeRank> ranks(reusable ? 0 : ends.ids->rows());
  with_integers(*ends.ids, ends.what, [&](auto values) {
    for (uint64_t row = 0; row < values.size(); ++row) {
      const UserId id = checked_id(values[row], ends.what, row);
      const NodeRank rank = dense ? id : std::ranges::lower_bound(ids, id) - ids.begin();
      if (rank >= ids.size() || (!dense && ids[rank] != id)) {
        refuse("{}: {} at row {} is not one of the {} {} IDs{}", ends.what, id, row, ids.size(),
               noun, dense && !ids.empty() ? std::format(" (valid: 0 to {})", ids.back()) : "");
      }
      if (!reusable) ranks[row] = rank;
    }
  });
  return reusable ? *ends.ids : make_array(DType::kUInt64, std::move(ranks));
}

void check_name(const std::string& name, const std::string& what) {
  if (name.empty()) refuse("{} has an empty name", what);
  if (!is_utf8(name)) refuse("{} has a name that is not UTF-8", what);
}

std::vector<Array> take_features(const std::vector<FeatureInput>& inputs, uint64_t rows,
                                 const std::string& noun, std::vector<FeatureSchema>& schemas) {
  std::vector<Array> features;
  std::set<std::string> names;
  for (const FeatureInput& input : inputs) {
    const std::string& name = input.name;
    const Array& array = input.rows;
    check_name(name, "a " + noun + " feature");
    if (!names.insert(name).second) refuse("{} feature {} is given twice", noun, quote(name));
    if (array.shape.empty() || array.rows() != rows) {
      refuse("{} feature {} has {} rows for {} {}s", noun, quote(name), array.rows(), rows, noun);
    }
    schemas.push_back({name, array.dtype, {array.shape.begin() + 1, array.shape.end()}});
    features.push_back(array);
  }
  return features;
}

void add_relation(Schema& schema, RelationSchema relation) {
  for (const RelationSchema& other : schema.relations) {
    if (std::tie(other.name, other.source_type, other.destination_type) ==
        std::tie(relation.name, relation.source_type, relation.destination_type)) {
      refuse("the relation {} would be in the graph twice",
             schema.relation_name(&other - schema.relations.data()).to_string());
    }
  }
  schema.relations.push_back(std::move(relation));
}

// Names and end types only. Returns the input of each node type, listed or merely mentioned.
std::vector<NodeTypeInput> outline_schema(const GraphInput& input, Schema& schema) {
  std::vector<NodeTypeInput> types;
  const auto position_of = [&](const std::string& name) {
    check_name(name, "a node type");
    const size_t position = std::ranges::find(types, name, &NodeTypeInput::name) - types.begin();
    if (position == types.size()) {
      types.push_back({name});
      schema.node_types.push_back({name});
    }
    return static_cast<uint32_t>(position);
  };
  // The order shapes batches and the graph's ID, so it must not depend on which types have
  // features: it is that of first mention in a relation, and then by name.
  for (const RelationInput& relation : input.relations) {
    const RelationName& name = relation.name;
    check_name(name.name, "a relation");
    add_relation(schema, {name.name, position_of(name.source), position_of(name.destination)});
  }
  std::map<std::string, const NodeTypeInput*> listed;
  for (const NodeTypeInput& type : input.node_types) {
    if (!listed.emplace(type.name, &type).second)
      refuse("node type {} is given twice", quote(type.name));
  }
  const size_t mentioned = types.size();
  for (const auto& [name, type] : listed) {
    const size_t position = position_of(name);
    if (position >= mentioned && mentioned > 0 && !type->count && !type->ids) {
      refuse("no relation has the node type {}; if it is spelt right, give its count or its IDs",
             quote(name));
    }
    types[position] = *type;
  }
  if (types.empty()) refuse("the graph has no nodes and no edges");
  if (!input.typed && (types.size() != 1 || schema.relations.size() != 1)) {
    refuse("an untyped graph has one node type and one relation");
  }
  return types;
}

void add_reverse_edges(RankedGraph& graph) {
  Schema& schema = graph.schema;
  for (uint32_t forward = 0, given = schema.relations.size(); forward < given; ++forward) {
    RelationSchema reverse = schema.relations[forward];
    if (reverse.source_type == reverse.destination_type) {
      graph.edges[forward].mirrored = true;
      schema.relations[forward].count *= 2;
      schema.relations[forward].reverse = forward;
      continue;
    }
    reverse.name = "rev_" + reverse.name;
    reverse.reverse = forward;
    std::swap(reverse.source_type, reverse.destination_type);
    schema.relations[forward].reverse = schema.relations.size();
    add_relation(schema, std::move(reverse));
    RankedEdges edges = graph.edges[forward];
    std::swap(edges.sources, edges.destinations);
    graph.edges.push_back(std::move(edges));
  }
}

}  // namespace

RankedGraph rank_graph(const GraphInput& input, bool undirected, const InterruptCheck& check) {
  RankedGraph graph{.schema = {.typed = input.typed}};
  Schema& schema = graph.schema;
  const std::vector<NodeTypeInput> types = outline_schema(input, schema);

  const auto sources_of = [&](uint32_t relation) -> EdgeEnds {
    return {&input.relations[relation].sources, schema.edge_noun(relation) + " sources"};
  };
  const auto destinations_of = [&](uint32_t relation) -> EdgeEnds {
    return {&input.relations[relation].destinations, schema.edge_noun(relation) + " destinations"};
  };

  for (uint32_t type = 0; type < types.size(); ++type) {
    check();
    std::vector<EdgeEnds> ends;
    for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
      if (schema.relations[relation].source_type == type) ends.push_back(sources_of(relation));
      if (schema.relations[relation].destination_type == type)
        ends.push_back(destinations_of(relation));
    }
    const std::string noun = schema.node_noun(type);
    RankedNodes& nodes = graph.nodes.emplace_back(rank_nodes(types[type], noun, ends));
    schema.node_types[type].count = nodes.ids.size();
    nodes.features = take_features(types[type].features, nodes.ids.size(), noun,
                                   schema.node_types[type].features);
  }

  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    check();
    const RelationInput& given = input.relations[relation];
    RelationSchema& edges = schema.relations[relation];
    const std::string noun = schema.edge_noun(relation);
    edges.count = given.sources.rows();
    if (given.destinations.rows() != edges.count) {
      refuse("there are {} {} sources and {} destinations", edges.count, noun,
             given.destinations.rows());
    }
    const auto rank = [&](const EdgeEnds& ends, uint32_t type) {
      return rank_ends(ends, graph.nodes[type].ids, schema.node_noun(type));
    };
    graph.edges.push_back(
        {.sources = rank(sources_of(relation), edges.source_type),
         .destinations = rank(destinations_of(relation), edges.destination_type),
         .features = take_features(given.features, edges.count, noun, edges.features)});
  }
  if (undirected) add_reverse_edges(graph);
  return graph;
}

}  // namespace graphfeed
