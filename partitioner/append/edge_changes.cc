#include "graphfeed/partitioner/append/edge_changes.h"

#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/edge_search.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/partitioner/feature_inputs.h"

namespace graphfeed {
namespace {

EdgeChanges take_added(const RelationInput& input, uint32_t relation,
                       const std::vector<NewNodes>& nodes, const Conformer& conformer,
                       Schema& schema, Workspace& workspace) {
  RelationSchema& stored = schema.relations[relation];
  const std::string noun = schema.edge_noun(relation);
  const uint64_t count = input.sources.count();
  if (input.destinations.count() != count)
    refuse("there are {} {} sources and {} destinations", count, noun, input.destinations.count());
  EdgeChanges edges{
      nodes[stored.source_type].numbers_of({input.sources, noun + " sources"}, workspace),
      nodes[stored.destination_type].numbers_of({input.destinations, noun + " destinations"},
                                                workspace)};
  std::vector<FeatureSchema> schemas;
  const std::vector<Rows> rows =
      take_edge_features(input, count, "new " + noun, schemas, workspace);
  if (count == 0) return edges;
  for (const size_t position : Conformer::match(schemas, stored.features, noun)) {
    const bool is_mask = position >= input.features.size();
    edges.features.push_back(
        conformer.conform(is_mask ? FeatureInput{.rows = rows[position]} : input.features[position],
                          stored.features[edges.features.size()], noun));
  }
  return edges;
}

void add_mirror_images(EdgeChanges& edges, const Workspace& workspace) {
  const auto count = std::ssize(edges.sources);
  workspace.require(4 * count * sizeof(uint64_t), "the new edges");
  edges.sources.insert(edges.sources.end(), edges.destinations.begin(), edges.destinations.end());
  edges.destinations.insert(edges.destinations.end(), edges.sources.begin(),
                            edges.sources.begin() + count);
  for (Rows& rows : edges.features) rows = concatenate({rows, rows});
}

// Removing an edge also removes its added reverse.
void take_removed(const PartitionBook& book, const EdgeRemoval& removal,
                  std::vector<EdgeChanges>& all, const Workspace& workspace) {
  const uint32_t relation = book.schema().find_relation(removal.relation);
  const RelationSchema& stored = book.schema().relations[relation];
  const IdList list{removal.ids, "the " + book.schema().edge_noun(relation) + "s to remove"};
  const MirrorBlocks blocks(stored.id_blocks());
  const auto remove = [&](uint32_t from, uint64_t id) {
    if (all[from].removed.empty()) workspace.require(stored.id_count() / 8, list.what);
    all[from].removed.resize(book.schema().relations[from].id_count());
    all[from].removed.at(id) = true;
  };
  const LargeVector<uint64_t> ids = find_stored_edges(book, relation, list, workspace).first;
  // A longer list of only 0 and 1 is almost certainly a mask, given by mistake.
  constexpr uint64_t kMostIdsOf0And1 = 16;
  if (ids.size() > kMostIdsOf0And1 && std::ranges::max(ids) <= 1)
    refuse("{} are all 0 or 1, as in a mask; list their IDs", list.what);
  for (const uint64_t id : ids) {
    remove(relation, id);
    if (stored.reverse)
      remove(*stored.reverse, stored.reverse == relation ? blocks.mirror_of(id) : id);
  }
}

// For reverses that the user made. Masks and times apply to such a reverse edge through its forward
// edge, so one without a forward edge is always visible.
void warn_of_lone_reverses(const Schema& schema, const std::vector<EdgeChanges>& all,
                           const Workspace& workspace) {
  for (uint32_t relation = 0; relation < all.size(); ++relation) {
    const EdgeChanges& own = all[relation];
    if (own.sources.empty() && own.removed.empty()) continue;
    const std::optional<uint32_t> reverse = schema.reverse_of(relation);
    if (!reverse) continue;
    const bool lacks_removals = !own.removed.empty() && all[*reverse].removed.empty();
    if (!lacks_removals && (own.sources.empty() || !all[*reverse].sources.empty())) continue;
    workspace.warn(std::format(
        "{} has edges {}, and its reverse {} has none; Graphfeed did not add that reverse, so "
        "change both relations, or masks and times will not hide the edges that are left without a "
        "partner",
        schema.relation_name(relation).to_string(), lacks_removals ? "removed" : "added",
        schema.relation_name(*reverse).to_string()));
  }
}

}  // namespace

std::pair<LargeVector<uint64_t>, std::vector<EdgeIndex>> find_stored_edges(
    const PartitionBook& book, uint32_t relation, const IdList& list, const Workspace& workspace) {
  auto ids = workspace.load<uint64_t>(as_integers(list.rows, list.what), list.what);
  workspace.require(ids.size() * sizeof(EdgeIndex), list.what);
  for (const uint32_t part : book.held()) {
    verify_checksum(book, array_names::edge_id_set(part, relation));
    verify_checksum(book, array_names::edges_by_id(part, relation));
  }
  std::vector<EdgeIndex> edges = find_held_edges(book, relation, ids);
  const uint64_t row = std::ranges::find(edges, kNoEdge) - edges.begin();
  if (row == edges.size()) return {std::move(ids), std::move(edges)};
  const uint64_t count = book.schema().relations[relation].id_count();
  refuse("{}: {} at {} {}", list.what, static_cast<UserId>(ids[row]), list.rows.where(row),
         ids[row] < count ? "has been removed already"
         : count == 0     ? "is the ID of no stored edge, as there are none"
                          : std::format("is the ID of no stored edge (valid: 0 to {})", count - 1));
}

std::vector<const RelationInput*> sort_by_relation(const Schema& schema, const GraphInput& added) {
  std::vector<const RelationInput*> inputs(schema.relations.size());
  for (const RelationInput& input : added.relations) {
    const uint32_t relation = schema.find_relation(input.name);
    const std::string name = schema.relation_name(relation).to_string();
    if (std::exchange(inputs[relation], &input)) refuse("the relation {} is given twice", name);
    if (const uint32_t forward = schema.relations[relation].reverse.value_or(relation);
        forward < relation) {
      refuse("{} gets the reverses of {} automatically; give the new edges there", name,
             schema.relation_name(forward).to_string());
    }
  }
  return inputs;
}

std::vector<EdgeChanges> find_edge_changes(const PartitionBook& book, const GraphChanges& changes,
                                           const std::vector<NewNodes>& nodes, Schema& schema,
                                           Workspace& workspace) {
  const Conformer conformer(changes, workspace);
  std::vector<EdgeChanges> all(schema.relations.size());
  const std::vector<const RelationInput*> inputs = sort_by_relation(schema, changes.added);
  for (uint32_t relation = 0; relation < all.size(); ++relation) {
    if (!inputs[relation]) continue;
    const std::optional<uint32_t> reverse = schema.relations[relation].reverse;
    if (changes.undirected.value_or(reverse || inputs[relation]->undirected) !=
        reverse.has_value()) {
      refuse("the stored {}s were partitioned as {}directed, and the new ones must be the same",
             schema.edge_noun(relation), reverse ? "un" : "");
    }
    EdgeChanges& edges = all[relation] =
        take_added(*inputs[relation], relation, nodes, conformer, schema, workspace);
    if (reverse == relation) add_mirror_images(edges, workspace);
    if (!reverse || reverse == relation) continue;
    all[*reverse] = {edges.destinations, edges.sources, edges.features};
    schema.relations[*reverse].features = schema.relations[relation].features;
  }
  for (const EdgeRemoval& removal : changes.removed) take_removed(book, removal, all, workspace);
  warn_of_lone_reverses(schema, all, workspace);

  for (uint32_t relation = 0; relation < all.size(); ++relation) {
    RelationSchema& stored = schema.relations[relation];
    const EdgeChanges& edges = all[relation];
    if (!edges.sources.empty()) stored.append_starts.push_back(stored.id_count());
    const uint64_t removed = std::count(edges.removed.begin(), edges.removed.end(), true);
    stored.count += edges.sources.size() - removed;
    stored.removed += removed;
  }
  return all;
}

}  // namespace graphfeed
