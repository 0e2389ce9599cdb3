#include "graphfeed/partitioner/ranked_graph.h"

#include <algorithm>
#include <map>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partitioner/feature_inputs.h"
#include "graphfeed/partitioner/prefetched.h"

namespace graphfeed {
namespace {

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

// Fills in only names and end types. Returns the input of each node type, listed or only mentioned.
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
  // The order of types affects batches and the graph's ID, so it must not depend on which types
  // have features. Types are ordered by their first mention in a relation, and then by name.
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

void add_reverse_edges(RankedGraph& graph, uint32_t forward) {
  Schema& schema = graph.schema;
  RelationSchema reverse = schema.relations[forward];
  if (reverse.source_type == reverse.destination_type) {
    RankedEdges& edges = graph.edges[forward];
    schema.relations[forward].count *= 2;
    edges.mirrored = edges.numbering ? edges.numbering->blocks()
                                     : MirrorBlocks({0, schema.relations[forward].count});
    schema.relations[forward].reverse = forward;
    return;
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

void visit_blocks(const Rows& sources, const Rows& destinations, uint64_t first_id,
                  Workspace& workspace, const RankedEdges::Visit& visit) {
  // Both ends of this many edges fit in the L2 cache.
  constexpr uint64_t kBlock = 16384;
  std::vector<NodeRank> from;
  std::vector<NodeRank> to;
  for (uint64_t first = 0; first < sources.count(); first += kBlock) {
    from.resize(std::min(kBlock, sources.count() - first));
    to.resize(from.size());
    sources.read(first, from.size(), from.data());
    destinations.read(first, to.size(), to.data());
    visit(first_id + first, from, to);
    workspace.advance(from.size());
  }
}

}  // namespace

void RankedEdges::for_each_given_block(Workspace& workspace, const Visit& visit) const {
  visit_blocks(sources, destinations, 0, workspace, visit);
}

void RankedEdges::for_each_block(Workspace& workspace, const Visit& visit) const {
  if (!mirrored) return for_each_given_block(workspace, visit);
  mirrored->for_each([&](uint64_t first, uint64_t count) {
    const Rows from = slice(sources, first, count);
    const Rows to = slice(destinations, first, count);
    visit_blocks(from, to, 2 * first, workspace, visit);
    visit_blocks(to, from, 2 * first + count, workspace, visit);
  });
}

RankedGraph rank_graph(const GraphInput& input, Workspace& workspace) {
  RankedGraph graph{.schema = {.typed = input.typed}};
  Schema& schema = graph.schema;
  const std::vector<NodeTypeInput> types = outline_schema(input, schema);
  graph.graph_id = input.graph_id;
  graph.history = input.history;

  const auto sources_of = [&](uint32_t relation) -> IdList {
    return {input.relations[relation].sources, schema.edge_noun(relation) + " sources"};
  };
  const auto destinations_of = [&](uint32_t relation) -> IdList {
    return {input.relations[relation].destinations, schema.edge_noun(relation) + " destinations"};
  };

  std::vector<NodeRanks> ranks;
  for (uint32_t type = 0; type < types.size(); ++type) {
    std::vector<IdList> ends;
    for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
      if (schema.relations[relation].source_type == type) ends.push_back(sources_of(relation));
      if (schema.relations[relation].destination_type == type)
        ends.push_back(destinations_of(relation));
    }
    const NodeTypeInput& given = types[type];
    const std::string noun = schema.node_noun(type);
    const NodeRanks& nodes = ranks.emplace_back(given, noun, ends, workspace);
    schema.node_types[type].count = nodes.count();
    schema.node_types[type].string_ids = given.strings.has_value();
    schema.node_types[type].unsorted_strings = given.strings && given.strings->order;
    schema.node_types[type].own_ids =
        schema.node_types[type].unsorted_strings && !given.strings->is_appended;
    schema.node_types[type].from_edges =
        given.from_edges || (!given.ids && !given.count && given.features.empty());
    RankedNodes& ranked = graph.nodes.emplace_back(
        nodes.ids(),
        take_node_features(given, nodes, noun, schema.node_types[type].features, workspace));
    ranked.strings = given.strings;
    if (!given.assignment) continue;
    const std::string what = "the " + noun + " assignment";
    ranked.assignment = {as_integers(given.assignment->rows, what),
                         nodes.ranks_of_rows(*given.assignment, what, workspace)};
  }

  for (uint32_t relation = 0; relation < input.relations.size(); ++relation) {
    const RelationInput& given = input.relations[relation];
    RelationSchema& edges = schema.relations[relation];
    const std::string noun = schema.edge_noun(relation);
    edges.count = given.sources.count();
    edges.out_edges = given.out_edges;
    if (given.numbering) {
      edges.removed = given.numbering->relation().removed;
      edges.append_starts = given.numbering->relation().append_starts;
    }
    if (given.imported_reverse)
      edges.imported_reverse = schema.find_relation(*given.imported_reverse);
    if (given.destinations.count() != edges.count) {
      refuse("there are {} {} sources and {} destinations", edges.count, noun,
             given.destinations.count());
    }
    graph.edges.push_back(
        {.sources = ranks[edges.source_type].ranks_of(sources_of(relation), workspace),
         .destinations =
             ranks[edges.destination_type].ranks_of(destinations_of(relation), workspace),
         .features = take_edge_features(given, edges.count, noun, edges.features, workspace),
         .numbering = given.numbering});
  }
  for (uint32_t relation = 0; relation < input.relations.size(); ++relation) {
    if (input.relations[relation].undirected) add_reverse_edges(graph, relation);
  }
  return graph;
}

// The graph's ID is a checksum of the types, node IDs and edges, not of features or partitioning.
void survey_edges(RankedGraph& graph, Workspace& workspace) {
  const Schema& schema = graph.schema;
  Checksum checksum;
  const auto add_text = [&](const std::string& text) {
    checksum.add(std::as_bytes(std::span(text)));
  };
  const auto add_rows = [&](const Rows& rows) {
    for_each_block(rows, [&](uint64_t, const Array& block) { checksum.add(block.bytes()); });
  };
  const auto degrees = [&](uint32_t type) {
    return workspace.allocate<uint64_t>(schema.node_types[type].count, "the nodes' degrees");
  };
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    RankedNodes& nodes = graph.nodes[type];
    nodes.out_degree = degrees(type);
    nodes.in_degree = degrees(type);
    const auto has_in_edges = [&](bool reversed) {
      return std::ranges::any_of(schema.relations, [&](const RelationSchema& relation) {
        return relation.destination_type == type && relation.reverse.has_value() == reversed;
      });
    };
    if (has_in_edges(true) && has_in_edges(false)) nodes.reversed_in_degree = degrees(type);
    add_text(std::format("nodes {} {}\n", quote(schema.node_types[type].name), nodes.ids.count()));
    add_rows(nodes.ids);
    // Strings that do not decide the IDs are left out, as features are.
    if (!nodes.strings || nodes.strings->order) continue;
    add_rows(nodes.strings->offsets);
    add_rows(nodes.strings->bytes);
  }
  uint64_t ends = 0;
  for (const RankedEdges& edges : graph.edges) ends += 2 * edges.sources.count();
  workspace.begin("counting degrees", ends);
  for (uint32_t relation = 0; relation < graph.edges.size(); ++relation) {
    const RelationSchema& types = schema.relations[relation];
    const RankedEdges& edges = graph.edges[relation];
    RankedNodes& to = graph.nodes[types.destination_type];
    std::vector<uint64_t*> of_sources{graph.nodes[types.source_type].out_degree.data()};
    std::vector<uint64_t*> of_destinations{to.in_degree.data()};
    if (types.reverse && !to.reversed_in_degree.empty())
      of_destinations.push_back(to.reversed_in_degree.data());
    // If a mirrored relation is the only one, the out-degrees are a copy of the in-degrees.
    const bool copies = edges.mirrored && graph.edges.size() == 1;
    if (edges.mirrored) {
      if (!copies) of_destinations.push_back(of_sources.front());
      of_sources = of_destinations;
    }
    const auto count_into = [&](const Rows& ranks, const std::vector<uint64_t*>& all_counts) {
      for_each_block(ranks, [&](uint64_t, const Array& block) {
        checksum.add(block.bytes());
        for (uint64_t* const counts : all_counts) count_each(block.values<NodeRank>(), counts);
        workspace.advance(block.rows());
      });
    };
    add_text(std::format("edges {} {}\n", schema.relation_name(relation).to_string(), types.count));
    count_into(edges.sources, of_sources);
    count_into(edges.destinations, of_destinations);
    if (copies) std::ranges::copy(to.in_degree, to.out_degree.begin());
  }
  if (graph.graph_id.empty()) graph.graph_id = checksum.to_hex();
}

}  // namespace graphfeed
