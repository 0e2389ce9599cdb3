#include "graphfeed/inspector/survey.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/inspector/wording.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/shards.h"
#include "graphfeed/partition_book/verify.h"

namespace graphfeed {
namespace {

constexpr uint32_t kMostGroups = 64;

Spread sizes_of(const std::vector<PartitionStarts>& all_starts, uint32_t parts) {
  Spread sizes;
  sizes.values.assign(parts, 0);
  for (const PartitionStarts& starts : all_starts) {
    for (uint32_t part = 0; part < parts; ++part)
      *sizes.values[part] += starts[part + 1] - starts[part];
  }
  return sizes;
}

// Of a held partition's in-edges, how many come from each partition.
std::vector<uint64_t> count_origins(const PartitionBook& book, uint32_t part) {
  std::vector<uint64_t> origins(book.manifest().partition_count);
  for (uint32_t relation = 0; relation < book.schema().relations.size(); ++relation) {
    verify_adjacency(book, {relation}, part);
    const RangeMap& ranges = book.node_ranges(book.schema().relations[relation].source_type);
    with_neighbors(book, {relation}, part, [&](auto sources) {
      for (const NodeIndex source : sources) ++origins[ranges.partition_of(source)];
    });
  }
  return origins;
}

void measure_cut(const PartitionBook& book, Survey& survey) {
  const uint32_t parts = book.manifest().partition_count;
  const uint32_t group_size = survey.traffic.group_size = divide_up(parts, kMostGroups);
  survey.traffic.edges.resize(divide_up(parts, group_size));
  uint64_t held_edges = 0;
  for (const uint32_t part : book.held()) {
    const std::vector<uint64_t> origins = count_origins(book, part);
    std::vector<uint64_t>& row = survey.traffic.edges[part / group_size];
    row.resize(survey.traffic.edges.size());
    for (uint32_t origin = 0; origin < parts; ++origin) row[origin / group_size] += origins[origin];
    survey.cut_edges.values[part] = *survey.edges.values[part] - origins[part];
    held_edges += *survey.edges.values[part];
  }
  if (held_edges > 0) survey.cut_share = ratio(survey.cut_edges.total(), held_edges);
  survey.random_cut_share = ratio(parts - 1, parts);
}

uint64_t count_without_in_edges(const PartitionBook& book, uint32_t type, uint32_t part) {
  std::vector<bool> has_edges(book.node_ranges(type).size(part));
  for (uint32_t relation = 0; relation < book.schema().relations.size(); ++relation) {
    if (book.schema().relations[relation].destination_type != type) continue;
    book.lists({relation}, part).for_each([&](uint64_t node, auto) { has_edges[node] = true; });
  }
  return std::count(has_edges.begin(), has_edges.end(), false);
}

uint64_t stored_bytes_per_row(const std::vector<FeatureSchema>& features) {
  uint64_t bytes = 0;
  for (const FeatureSchema& feature : features) bytes += feature.stored_row_bytes();
  return bytes;
}

// Estimates a partition's size from the counts alone. It is exact for format 1.
uint64_t estimate_bytes(const PartitionBook& book, uint32_t part) {
  const Manifest& manifest = book.manifest();
  const Schema& schema = book.schema();
  uint64_t bytes = 0;
  for (uint32_t type = 0; type < schema.node_types.size(); ++type)
    bytes +=
        book.node_ranges(type).size(part) * stored_bytes_per_row(schema.node_types[type].features);
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    const uint64_t count = book.edge_ranges(relation).size(part);
    bytes += count * stored_bytes_per_row(schema.relations[relation].features);
    bytes += manifest.format == 1
                 ? book.edge_id_ranges(relation).size(part) * sizeof(EdgeIndex)
                 : count * EdgesById::position_bytes(count) +
                       SortedSet::Shape(schema.relations[relation].id_count(), count).bytes();
    for (const Adjacency adjacency : manifest.adjacencies_of(relation)) {
      const uint64_t edges = book.column(adjacency.neighbors()).ranges->size(part);
      if (edges == 0 && manifest.format > 1) continue;
      const uint64_t nodes = book.node_ranges(manifest.listed_type(adjacency)).size(part);
      const bool all = manifest.format == 1 || EdgeLists::lists_all(edges, nodes);
      bytes += edges * (manifest.index_bytes + sizeof(UserId)) +
               ((all ? nodes : edges) + 1) * sizeof(uint64_t);
    }
  }
  return bytes;
}

}  // namespace

TrainMask::TrainMask(const Schema& schema, const std::optional<std::string>& given)
    : features(schema.node_types.size()) {
  std::vector<std::string> masks;
  for (uint32_t type = 0; type < features.size(); ++type) {
    const std::vector<FeatureSchema>& own = schema.node_types[type].features;
    for (uint32_t feature = 0; feature < own.size(); ++feature) {
      if (!own[feature].is_mask()) continue;
      masks.push_back(quote(own[feature].name));
      if (own[feature].name != given.value_or("train_mask")) continue;
      name = own[feature].name;
      features[type] = feature;
    }
  }
  if (given && !name)
    refuse("--train-mask: there is no node mask {} (valid: {})", quote(*given), join(masks));
}

std::span<const uint8_t> TrainMask::flags(const PartitionBook& book, uint32_t type,
                                          uint32_t part) const {
  if (!features[type]) return {};
  return shard_of<uint8_t>(book, {ColumnKind::kNodeFeature, type, *features[type]}, part);
}

uint64_t Spread::known() const {
  return values.size() - std::ranges::count(values, std::optional<uint64_t>());
}

uint64_t Spread::total() const {
  uint64_t sum = 0;
  for (const auto& value : values) sum += value.value_or(0);
  return sum;
}

double Spread::mean() const { return ratio(total(), known()); }

uint32_t Spread::largest() const { return std::ranges::max_element(values) - values.begin(); }

std::optional<double> Spread::imbalance() const {
  if (total() == 0) return std::nullopt;
  return static_cast<double>(*values[largest()]) / mean();
}

uint64_t partition_bytes(const PartitionBook& book, uint32_t part) {
  if (!book.holds(part)) return estimate_bytes(book, part);
  const std::string prefix = file_names::partition(part) + "/";
  const auto& arrays = book.arrays().all();
  uint64_t bytes = 0;
  for (auto next = arrays.lower_bound(prefix);
       next != arrays.end() && next->first.starts_with(prefix); ++next)
    bytes += next->second.size();
  return bytes;
}

Survey survey_folder(const PartitionBook& book, const TrainMask& mask) {
  const Manifest& manifest = book.manifest();
  const uint32_t parts = manifest.partition_count;
  Survey survey{sizes_of(manifest.node_starts, parts), sizes_of(manifest.edge_starts, parts)};
  for (uint32_t part = 0; part < parts; ++part)
    survey.bytes.values.emplace_back(partition_bytes(book, part));
  survey.training_nodes.values.resize(parts);
  survey.cut_edges.values.resize(parts);
  measure_cut(book, survey);

  for (uint32_t relation = 0; relation < manifest.schema.relations.size(); ++relation)
    survey.degrees.push_back(measure_degrees(book, relation));
  survey.nodes_without_in_edges.resize(manifest.schema.node_types.size());
  for (const uint32_t part : book.held()) {
    uint64_t training = 0;
    for (uint32_t type = 0; type < manifest.schema.node_types.size(); ++type) {
      survey.nodes_without_in_edges[type] += count_without_in_edges(book, type, part);
      for (const uint8_t flag : mask.flags(book, type, part)) training += flag != 0;
    }
    if (mask.name) survey.training_nodes.values[part] = training;
  }
  return survey;
}

}  // namespace graphfeed
