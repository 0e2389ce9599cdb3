#include "graphfeed/partitioner/append/feature_changes.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/edge_search.h"
#include "graphfeed/partitioner/feature_inputs.h"
#include "graphfeed/partitioner/feature_writer.h"
#include "graphfeed/partitioner/narrowing.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

// Returns the list's size if no feature has that name.
uint32_t position_of(const std::vector<FeatureSchema>& features, const std::string& name) {
  return std::ranges::find(features, name, &FeatureSchema::name) - features.begin();
}

void put_features(const std::vector<FeatureSchema>& given, std::vector<FeatureSchema>& all) {
  for (const FeatureSchema& feature : given) {
    const uint32_t position = position_of(all, feature.name);
    (position == all.size() ? all.emplace_back() : all[position]) = feature;
  }
}

void warn_of_lost_categories(const std::vector<FeatureSchema>& given,
                             const std::vector<FeatureSchema>& stored, const Workspace& workspace) {
  for (const FeatureSchema& feature : given) {
    const uint32_t position = position_of(stored, feature.name);
    if (position == stored.size() || stored[position].categories.empty() ||
        !feature.categories.empty())
      continue;
    workspace.warn(
        std::format("the feature {} is replaced whole by numbers, and so loses its categories; to "
                    "keep them, give the codes with their IDs",
                    quote(feature.name)));
  }
}

// The `store_as` for one type's or relation's whole features. A feature that is stored in 16 bits
// or fewer keeps that form, unless `asked` names another.
StoredDTypes forms_of(const std::vector<FeatureSchema>& given,
                      const std::vector<FeatureSchema>& stored, const StoredDTypes& asked) {
  StoredDTypes forms;
  for (const FeatureSchema& feature : given) {
    if (const auto found = asked.find(feature.name); found != asked.end()) forms.insert(*found);
    const uint32_t position = position_of(stored, feature.name);
    if (position == stored.size()) continue;
    const FeatureSchema& old = stored[position];
    if ((old.quantization || old.dtype == DType::kFloat16 || old.dtype == DType::kBFloat16) &&
        (feature.dtype == DType::kFloat32 || feature.dtype == DType::kFloat64))
      forms.try_emplace(feature.name, stored_form(old));
  }
  return forms;
}

RankedGraph without_features(const Schema& schema) {
  RankedGraph graph{schema};
  for (NodeTypeSchema& type : graph.schema.node_types) type.features.clear();
  for (RelationSchema& relation : graph.schema.relations) relation.features.clear();
  graph.nodes.resize(schema.node_types.size());
  graph.edges.resize(schema.relations.size());
  return graph;
}

// After all changes, each entry of `store_as` must name a feature that is stored in that form.
void check_forms(const Schema& schema, const StoredDTypes& store_as) {
  std::multimap<std::string, std::string> forms;
  std::set<std::string> names;
  const auto add = [&](const auto& owner) {
    for (const FeatureSchema& feature : owner.features) {
      forms.emplace(feature.name, stored_form(feature));
      names.insert(quote(feature.name));
    }
  };
  std::ranges::for_each(schema.node_types, add);
  std::ranges::for_each(schema.relations, add);
  for (const auto& asked : store_as) {
    const auto [first, end] = forms.equal_range(asked.first);
    if (first == end) {
      refuse("there is no feature {} to store as {} (valid: {})", quote(asked.first),
             quote(asked.second), join({names.begin(), names.end()}));
    }
    if (std::find(first, end, asked) != end) continue;
    refuse("the feature {} is stored as {}; to store it as {}, replace the whole feature",
           quote(asked.first), first->second, quote(asked.second));
  }
}

[[noreturn]] void refuse_whole(const std::string& noun) {
  refuse(
      "the {}s change in this append, so rows for the stored ones need their IDs; or give whole "
      "features in an append of their own",
      noun);
}

void check_row_count(const FeatureInput& feature, const std::string& what) {
  if (feature.rows.shape.empty() || feature.rows.count() != feature.ids->count())
    refuse("{} has {} rows for {} IDs", what, feature.rows.count(), feature.ids->count());
}

}  // namespace

FeatureChanges::FeatureChanges(const StoredGraph& stored, const GraphChanges& changes,
                               Schema& schema, Workspace& workspace)
    : stored_(stored),
      changes_(changes),
      schema_(schema),
      workspace_(workspace),
      whole_(without_features(schema)) {
  for (const NodeTypeInput& given : changes.features.node_types) take_nodes(given);
  for (const RelationInput& given : changes.features.relations) take_edges(given);
  narrow_whole_features();
  check_forms(schema, changes.store_as);
}

bool FeatureChanges::is_stored(const std::vector<FeatureSchema>& features, const std::string& name,
                               const std::string& noun) {
  using enum GraphChanges::FeatureNames;
  if (!named_.emplace(&features, name).second)
    refuse("{} feature {} is given twice", noun, quote(name));
  const bool found = position_of(features, name) < features.size();
  if (found && changes_.feature_names == kNew)
    refuse("{} feature {} is stored already; to replace it, give --replace", noun, quote(name));
  if (!found && changes_.feature_names == kStored)
    refuse(
        "there is no {} feature {} to replace; `graphfeed add-feature` without --replace adds one",
        noun, quote(name));
  replaces_ |= found;
  return found;
}

void FeatureChanges::add_patch(ColumnId column, const Rows& rows, std::span<const uint64_t> indexes,
                               const IdList& list) {
  if (indexes.empty()) return;
  auto order = workspace_.allocate<uint64_t>(indexes.size(), list.what);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint64_t row) { return std::pair(indexes[row], row); });
  Patch& patch = patches_[column] = {workspace_.allocate<uint64_t>(order.size(), list.what)};
  std::vector<uint64_t> positions(order.size());
  for (uint64_t i = 0; i < order.size(); ++i) {
    patch.indexes[positions[order[i]] = i] = indexes[order[i]];
    if (i == 0 || patch.indexes[i] != patch.indexes[i - 1]) continue;
    // Mirror images come after the rows that were given.
    refuse("{}: {} and {} replace the same row", list.what,
           list.rows.where(order[i - 1] % list.rows.count()),
           list.rows.where(order[i] % list.rows.count()));
  }
  patch.rows =
      scatter(workspace_, rows, make_array(DType::kInt64, std::move(positions)), order.size());
}

void FeatureChanges::take_nodes(const NodeTypeInput& given) {
  const uint32_t type = schema_.find_node_type(given.name);
  const std::string noun = schema_.node_noun(type);
  std::vector<FeatureSchema>& features = schema_.node_types[type].features;
  const uint64_t count = stored_.manifest().schema.node_types[type].count;
  const bool grows = schema_.node_types[type].count > count;
  const GivenIds ids(stored_.book(), type, given, workspace_);
  NodeTypeInput whole = ids.with_keys(given);
  for (const MaskInput& mask : whole.masks) {
    is_stored(features, mask.name, noun);
    ids.indexes_of({mask.ids, noun + " split " + quote(mask.name)}, workspace_);
  }
  std::erase_if(whole.features, [&](const FeatureInput& feature) {
    const bool is_known = is_stored(features, feature.name, noun);
    if (!feature.ids) return false;
    const IdList list{*feature.ids, noun + " feature " + quote(feature.name)};
    check_row_count(feature, list.what);
    const LargeVector<NodeIndex> indexes = ids.indexes_of(list, workspace_);
    if (!is_known) return false;
    const uint32_t position = position_of(features, feature.name);
    // A file with IDs may be meant for the whole feature. That it happens to list every node must
    // not by itself change a dtype or the codes of categories.
    if (changes_.from_files && indexes.size() == count && !grows &&
        (changes_.store_as.contains(feature.name) ||
         !Conformer::is_of_kind(feature, features[position])))
      return false;
    add_patch({ColumnKind::kNodeFeature, type, position},
              Conformer(changes_, workspace_).conform(feature, features[position], noun), indexes,
              list);
    return true;
  });
  if (whole.features.empty() && whole.masks.empty()) return;
  if (grows) refuse_whole(noun);
  has_whole_ = true;
  const NodeRanks nodes({.ids = stored_.ids_by_rank(type, workspace_)}, noun, {}, workspace_);
  whole_.nodes[type].features =
      take_node_features(whole, nodes, noun, whole_.schema.node_types[type].features, workspace_);
}

// An edge and its added reverse share a row, so both are patched.
void FeatureChanges::patch_edges(uint32_t relation, const FeatureInput& feature) {
  const PartitionBook& book = stored_.book();
  const std::string noun = schema_.edge_noun(relation);
  const IdList list{*feature.ids, noun + " feature " + quote(feature.name)};
  check_row_count(feature, list.what);
  RelationSchema& edges = schema_.relations[relation];
  const uint32_t position = position_of(edges.features, feature.name);
  if (position == edges.features.size())
    refuse("{} is new, so it needs a row for every edge, and no IDs", list.what);
  Rows rows = Conformer(changes_, workspace_).conform(feature, edges.features[position], noun);
  auto [ids, indexes] = find_stored_edges(book, relation, list, workspace_);
  if (edges.reverse == relation) {
    const MirrorBlocks blocks(book.schema().relations[relation].id_blocks());
    for (uint64_t& id : ids) id = blocks.mirror_of(id);
    std::ranges::copy(find_held_edges(book, relation, ids), std::back_inserter(indexes));
    rows = concatenate({rows, rows});
  } else if (edges.reverse) {
    schema_.relations[*edges.reverse].features = edges.features;
    add_patch({ColumnKind::kEdgeFeature, *edges.reverse, position}, rows,
              find_stored_edges(book, *edges.reverse, list, workspace_).second, list);
  }
  add_patch({ColumnKind::kEdgeFeature, relation, position}, rows, indexes, list);
}

void FeatureChanges::take_edges(const RelationInput& given) {
  const uint32_t named = schema_.find_relation(given.name);
  const uint32_t relation = std::min(named, schema_.relations[named].reverse.value_or(named));
  const RelationSchema& edges = schema_.relations[relation];
  const std::string noun = schema_.edge_noun(named);
  RelationInput whole = given;
  for (const MaskInput& mask : whole.masks) is_stored(edges.features, mask.name, noun);
  std::erase_if(whole.features, [&](const FeatureInput& feature) {
    is_stored(edges.features, feature.name, noun);
    if (feature.ids) patch_edges(relation, feature);
    return feature.ids.has_value();
  });
  if (whole.features.empty() && whole.masks.empty()) return;
  const RelationSchema& before = stored_.manifest().schema.relations[relation];
  if (edges.count != before.count || edges.removed != before.removed) refuse_whole(noun);
  has_whole_ = true;

  const bool mirrored = edges.reverse == relation;
  for (MaskInput& mask : whole.masks) {
    if (!mirrored || edges.append_starts.empty()) break;
    const IdList list{mask.ids, noun + " split " + quote(mask.name)};
    find_stored_edges(stored_.book(), relation, list, workspace_);
    mask.ids =
        map_integers(as_integers(list.rows, list.what),
                     std::bind_front(&MirrorBlocks::given_row_of, MirrorBlocks(edges.id_blocks())));
  }
  std::ranges::move(take_edge_features(whole, edges.id_count() / (mirrored ? 2 : 1), noun,
                                       whole_.schema.relations[relation].features, workspace_),
                    std::back_inserter(whole_.edges[relation].features));
}

// One type or relation at a time, since features of one name may be stored in different forms.
void FeatureChanges::narrow_whole_features() {
  RankedGraph alone = without_features(schema_);
  const auto narrow_each = [&](auto owners, auto rows) {
    for (size_t i = 0; i < (whole_.*rows).size(); ++i) {
      std::vector<FeatureSchema>& given = (whole_.schema.*owners)[i].features;
      std::vector<FeatureSchema>& stored = (schema_.*owners)[i].features;
      if (given.empty()) continue;
      const StoredDTypes forms = forms_of(given, stored, changes_.store_as);
      (alone.schema.*owners)[i].features = given;
      (alone.*rows)[i].features = (whole_.*rows)[i].features;
      narrow_features(alone, forms, workspace_);
      given = std::exchange((alone.schema.*owners)[i].features, {});
      (whole_.*rows)[i].features = std::exchange((alone.*rows)[i].features, {});
      warn_of_lost_categories(given, stored, workspace_);
      put_features(given, stored);
    }
  };
  narrow_each(&Schema::node_types, &RankedGraph::nodes);
  narrow_each(&Schema::relations, &RankedGraph::edges);
  for (uint32_t relation = 0; relation < schema_.relations.size(); ++relation) {
    const uint32_t forward = schema_.relations[relation].reverse.value_or(relation);
    if (forward >= relation) continue;
    schema_.relations[relation].features = schema_.relations[forward].features;
    whole_.schema.relations[relation].features = whole_.schema.relations[forward].features;
    whole_.edges[relation].features = whole_.edges[forward].features;
  }
}

void FeatureChanges::write_whole_features(FolderDraft& draft) const {
  const Schema& schema = draft.manifest.schema;
  for (uint32_t type = 0; type < whole_.nodes.size(); ++type) {
    const std::vector<FeatureSchema>& given = whole_.schema.node_types[type].features;
    if (given.empty()) continue;
    const auto index_of = workspace_.load<NodeIndex>(stored_.node_indexes_by_rank(type, workspace_),
                                                     "the nodes' positions");
    for (size_t i = 0; i < given.size(); ++i) {
      write_node_feature(draft, type, position_of(schema.node_types[type].features, given[i].name),
                         whole_.nodes[type].features[i], index_of);
    }
  }
  for (uint32_t relation = 0; relation < whole_.edges.size(); ++relation) {
    const std::vector<FeatureSchema>& given = whole_.schema.relations[relation].features;
    if (given.empty()) continue;
    const RelationSchema& edges = schema.relations[relation];
    const Rows index_of = stored_.edge_indexes_by_id(relation, workspace_);
    for (size_t i = 0; i < given.size(); ++i) {
      const Rows& rows = whole_.edges[relation].features[i];
      write_edge_feature(
          draft, relation, position_of(edges.features, given[i].name),
          edges.reverse == relation ? MirrorBlocks(edges.id_blocks()).spread(rows) : rows,
          index_of);
    }
  }
}

}  // namespace graphfeed
