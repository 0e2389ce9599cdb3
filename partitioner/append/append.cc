#include "graphfeed/partitioner/append/append.h"

#include <limits>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/partitioner/append/feature_changes.h"
#include "graphfeed/partitioner/append/node_arrays.h"
#include "graphfeed/partitioner/append/prune.h"
#include "graphfeed/partitioner/append/sharing.h"
#include "graphfeed/partitioner/shared_meanings.h"

namespace graphfeed {
namespace {

Manifest next_manifest(const Manifest& before) {
  Manifest manifest = before;
  manifest.format = kFormatVersion;
  manifest.partitioning_id =
      make_partitioning_id(partitioning_in(before.partitioning_id), ++manifest.history.version);
  if (!manifest.history.partitioned)
    manifest.history.partitioned = {before.schema.node_count(), before.schema.edge_count()};
  return manifest;
}

// Every change looks up nodes in these arrays, so damage to them would spread to other arrays.
void verify_node_arrays(const PartitionBook& book) {
  using namespace array_names;
  for (uint32_t type = 0; type < book.schema().node_types.size(); ++type) {
    for (const auto name : {node_ids, nodes_by_id, strings, string_offsets, string_order})
      verify_checksum(book, name(type));
  }
}

// Returns the new nodes by type, and updates the node counts in `manifest`.
std::vector<NewNodes> find_new_nodes(const PartitionBook& book, const GraphChanges& changes,
                                     Manifest& manifest, Workspace& workspace) {
  Schema& schema = manifest.schema;
  const NodeTypeInput none;
  std::vector<const NodeTypeInput*> inputs(schema.node_types.size(), &none);
  for (const NodeTypeInput& input : changes.added.node_types) {
    if (std::exchange(inputs[schema.find_node_type(input.name)], &input) != &none)
      refuse("node type {} is given twice", quote(input.name));
  }
  std::vector<std::vector<IdList>> ends(inputs.size());
  for (uint32_t i = 0; const RelationInput* input : sort_by_relation(schema, changes.added)) {
    const RelationSchema& relation = schema.relations[i];
    const std::string noun = schema.edge_noun(i++);
    if (!input) continue;
    ends[relation.source_type].push_back({input->sources, noun + " sources"});
    ends[relation.destination_type].push_back({input->destinations, noun + " destinations"});
  }
  std::vector<NewNodes> nodes;
  nodes.reserve(inputs.size());
  for (uint32_t type = 0; type < inputs.size(); ++type) {
    nodes.emplace_back(book, type, *inputs[type], ends[type], Conformer(changes, workspace),
                       schema.node_types[type], workspace);
    if (manifest.index_bytes == 4 &&
        schema.node_types[type].count > std::numeric_limits<uint32_t>::max())
      refuse("there would be over 2^32 {}s; partition the whole graph anew",
             schema.node_noun(type));
  }
  return nodes;
}

// The new nodes and edges, and where the nodes go.
struct Growth {
  LargeVector<NewEdge> new_edges(const Manifest& before, Adjacency adjacency,
                                 const Workspace& workspace) const {
    const EdgeChanges& own = edges[adjacency.relation];
    const auto& listed = adjacency.is_out ? own.sources : own.destinations;
    const auto& neighbors = adjacency.is_out ? own.destinations : own.sources;
    const NodePlaces& homes = places[before.listed_type(adjacency)];
    const uint32_t other = before.neighbor_type(adjacency);
    const uint64_t first_id = before.schema.relations[adjacency.relation].id_count();
    auto added = workspace.allocate<NewEdge>(listed.size(), "the new edges");
    for (uint64_t row = 0; row < added.size(); ++row) {
      added[row] = {homes.index_of(listed[row]),
                    static_cast<uint64_t>(nodes[other].id_among_all(neighbors[row])),
                    first_id + row, places[other].index_of(neighbors[row]), row};
    }
    return added;
  }

  bool is_empty() const {
    return std::ranges::none_of(nodes, &NewNodes::count) &&
           std::ranges::all_of(edges, &EdgeChanges::is_empty);
  }

  std::vector<NewNodes> nodes;
  std::vector<EdgeChanges> edges;
  std::vector<NodePlaces> places;
};

void write_relations(FolderDraft& draft, const PartitionBook& book, const Growth& growth,
                     const Patches& patches) {
  const Manifest& before = book.manifest();
  RelationLister lister(draft);
  std::vector<bool> lists_change;
  lists_change.reserve(growth.nodes.size());
  for (const NewNodes& nodes : growth.nodes)
    lists_change.push_back(nodes.count() > 0 || before.format == 1);
  for (uint32_t relation = 0; relation < growth.edges.size(); ++relation) {
    const EdgeChanges& edges = growth.edges[relation];
    if (!edges.is_empty()) lists_change[before.listed_type({relation})] = true;
    for (const Adjacency adjacency : before.adjacencies_of(relation)) {
      draft.workspace.begin("merging the " + before.schema.edge_noun(relation) + "s",
                            before.partition_count);
      EdgeMerge merge(draft, adjacency, growth.new_edges(before, adjacency, draft.workspace),
                      {&book, edges.removed.empty() ? nullptr : &edges.removed});
      merge.write(lister);
      if (!adjacency.is_out) write_edge_rows(draft, book, relation, edges, merge, patches);
    }
  }
  for (uint32_t type = 0; type < lists_change.size(); ++type) {
    if (lists_change[type]) lister.write(type);
  }
}

// A checksum of the previous graph ID and of the arrays that the new version stores.
std::string next_graph_id(const FolderDraft& draft) {
  std::string text = draft.manifest.graph_id;
  const auto add = [&](const Contents& contents) {
    for (const auto& [array, pieces] : contents.arrays) text += pieces.back().xxh3;
  };
  add(draft.manifest.contents);
  std::ranges::for_each(draft.parts, add);
  return checksum_of(text);
}

// The new version exists once its manifest replaces the previous one, of which a copy is kept.
void commit(StagedFolder& staged, const std::string& folder, uint64_t version_before) {
  const std::string newest = folder + "/" + file_names::kManifest;
  const std::string earlier = folder + "/" + file_names::earlier_manifest(version_before);
  StagedFile copy = staged.create(file_names::earlier_manifest(version_before));
  const std::string text = read_file(newest);
  write_all(copy.descriptor, std::as_bytes(std::span(text)), earlier);
  staged.add(std::move(copy));
  staged.merge_into_parent(file_names::kManifest);
}

}  // namespace

Manifest Appender::apply(GraphChanges changes) {
  const PartitionBook& book = stored_.book();
  const Manifest& before = book.manifest();
  share_categories({&changes.added, &changes.features}, before.schema,
                   changes.feature_names == GraphChanges::FeatureNames::kNew);
  verify_node_arrays(book);
  Manifest manifest = next_manifest(before);
  Growth growth{find_new_nodes(book, changes, manifest, workspace_)};
  growth.edges = find_edge_changes(book, changes, growth.nodes, manifest.schema, workspace_);
  const FeatureChanges features(stored_, changes, manifest.schema, workspace_);
  if (growth.is_empty() && features.is_empty()) return before;
  growth.places = place_nodes(book, growth.nodes, growth.edges, workspace_);

  remove_unfinished_version(book.folder(), before);
  StagedFolder staged(book.folder() + "/" + std::string(kNewVersion));
  manifest.contents = contents_of(book, std::nullopt);
  std::vector<Contents> parts;
  for (const uint32_t part : book.held()) parts.push_back(contents_of(book, part));
  for (uint32_t type = 0; type < growth.nodes.size(); ++type)
    manifest.node_starts[type] = growth.places[type].starts;
  FolderDraft draft(staged, workspace_, manifest, std::move(parts));

  for (uint32_t type = 0; type < growth.nodes.size(); ++type) {
    const NewNodes& nodes = growth.nodes[type];
    if (nodes.count() > 0) write_node_arrays(draft, book, type, nodes, growth.places[type]);
    write_node_rows(draft, book, type, nodes, growth.places[type], features.patches());
  }
  write_relations(draft, book, growth, features.patches());
  features.write_whole_features(draft);
  gather_leftovers(draft, book);
  // If features were only added, every earlier loader gives the same batches, so the ID stays.
  if (!growth.is_empty() || features.replaces()) {
    draft.manifest.history.earlier_graph_ids.push_back(before.graph_id);
    draft.manifest.graph_id = next_graph_id(draft);
  }
  draft.finish();
  workspace_.begin("flushing to disk", 0);
  commit(staged, book.folder(), before.version());
  return std::move(draft.manifest);
}

}  // namespace graphfeed
