#include "graphfeed/partition_book/manifest.h"

#include <algorithm>
#include <filesystem>
#include <limits>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/file.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/edge_lists.h"
#include "graphfeed/partition_book/json_files.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/quantization_json.h"
#include "graphfeed/partition_book/versions.h"

namespace graphfeed {
namespace {

using namespace json_files;

// A line for each key, and for each item of a list.
std::string to_lines(const Json& json) {
  std::string text;
  for (const auto& [key, value] : json.items()) {
    text += (text.empty() ? "{\n  " : ",\n  ") + Json(key).dump() + ": ";
    if (!value.is_array() || value.empty()) {
      text += value.dump();
      continue;
    }
    for (const Json& item : value)
      text += (&item == &value.front() ? "[\n    " : ",\n    ") + item.dump();
    text += "\n  ]";
  }
  return text + "\n}\n";
}

Json write_features(const std::vector<FeatureSchema>& features) {
  Json list = Json::array();
  for (const FeatureSchema& feature : features) {
    list.push_back(write_feature(feature));
    if (feature.quantization)
      list.back()["quantization"] = write_quantization(*feature.quantization);
  }
  return list;
}

std::vector<FeatureSchema> read_features(const Json& owner, uint32_t format) {
  std::vector<FeatureSchema> features;
  for (const Json& entry : read_list(owner, "features")) {
    FeatureSchema& feature = features.emplace_back(read_feature(entry));
    if (!entry.contains("quantization")) continue;
    require(format > 1, "the format version is 1, but its features are those of version 2");
    feature.quantization = read_quantization(entry.at("quantization"), feature);
  }
  return features;
}

std::vector<uint64_t> read_counts(const Json& owner, const char* key) {
  std::vector<uint64_t> counts;
  for (const Json& count : read_list(owner, key))
    counts.push_back(read_number(count, key, kMaxCount));
  return counts;
}

PartitionStarts read_starts(const Json& owner, const std::string& key, uint32_t partition_count) {
  PartitionStarts starts = read_counts(owner, key.c_str());
  require(starts.size() == partition_count + 1 && starts.front() == 0 &&
              std::ranges::is_sorted(starts) &&
              starts.back() == read_number(owner.at("count"), "count", kMaxCount),
          key + " must rise from 0 to count, with one step per partition");
  return starts;
}

Json write_node_type(const NodeTypeSchema& type, const PartitionStarts& starts) {
  Json entry{{"name", type.name},
             {"count", type.count},
             {"partition_starts", starts},
             {"features", write_features(type.features)}};
  for (const auto& [key, holds] : {std::pair("string_ids", type.string_ids),
                                   {"unsorted_strings", type.unsorted_strings},
                                   {"own_ids", type.own_ids},
                                   {"from_edges", type.from_edges}}) {
    if (holds) entry[key] = true;
  }
  return entry;
}

void read_node_type(const Json& entry, Manifest& manifest) {
  manifest.node_starts.push_back(read_starts(entry, "partition_starts", manifest.partition_count));
  const uint64_t count = manifest.node_starts.back().back();
  require(manifest.index_bytes == 8 || count <= std::numeric_limits<uint32_t>::max(),
          "index_bytes is too small for the node count");
  const bool unsorted = entry.value("unsorted_strings", false);
  manifest.schema.node_types.push_back(
      {entry.at("name").get<std::string>(), count, read_features(entry, manifest.format),
       unsorted || entry.value("string_ids", false), unsorted,
       unsorted && (manifest.format == 1 || entry.value("own_ids", false)),
       entry.value("from_edges", false)});
}

Json write_relation(const Manifest& manifest, size_t position) {
  const RelationSchema& relation = manifest.schema.relations[position];
  Json entry{{"name", relation.name},
             {"source_type", relation.source_type},
             {"destination_type", relation.destination_type},
             {"count", relation.count},
             {"reverse", relation.reverse ? Json(*relation.reverse) : Json()},
             {"partition_starts", manifest.edge_starts[position]},
             {"features", write_features(relation.features)}};
  if (relation.imported_reverse) entry["imported_reverse"] = *relation.imported_reverse;
  if (relation.out_edges) entry["out_edge_starts"] = manifest.out_edge_starts[position];
  if (relation.removed > 0) entry["removed"] = relation.removed;
  if (!relation.append_starts.empty()) entry["append_starts"] = relation.append_starts;
  return entry;
}

// Reads a relation's keys that only format 2 has.
void read_growth(const Json& entry, Manifest& manifest) {
  RelationSchema& relation = manifest.schema.relations.back();
  if (const char* key = "out_edge_starts"; entry.contains(key)) {
    relation.out_edges = true;
    manifest.out_edge_starts.back() = read_starts(entry, key, manifest.partition_count);
  }
  if (const char* key = "removed"; entry.contains(key))
    relation.removed = read_number(entry.at(key), key, kMaxCount);
  if (const char* key = "append_starts"; entry.contains(key))
    relation.append_starts = read_counts(entry, key);
  const std::vector<uint64_t> blocks = relation.id_blocks();
  require(std::ranges::is_sorted(blocks), "append_starts must rise, and be IDs of the relation");
  require(relation.reverse != manifest.schema.relations.size() - 1 ||
              std::ranges::all_of(blocks, [](uint64_t start) { return start % 2 == 0; }),
          "a relation that is its own reverse must have its IDs in pairs");
}

void read_relation(const Json& entry, uint64_t relation_count, Manifest& manifest) {
  const uint64_t last_type = manifest.schema.node_types.size() - 1;
  manifest.edge_starts.push_back(read_starts(entry, "partition_starts", manifest.partition_count));
  manifest.out_edge_starts.emplace_back();
  RelationSchema& relation = manifest.schema.relations.emplace_back(
      entry.at("name").get<std::string>(),
      read_number(entry.at("source_type"), "source_type", last_type),
      read_number(entry.at("destination_type"), "destination_type", last_type),
      manifest.edge_starts.back().back(), read_features(entry, manifest.format));
  if (!entry.at("reverse").is_null()) {
    relation.reverse = read_number(entry.at("reverse"), "reverse", relation_count - 1);
  }
  if (const char* key = "imported_reverse"; entry.contains(key))
    relation.imported_reverse = read_number(entry.at(key), key, relation_count - 1);
  if (manifest.format > 1) read_growth(entry, manifest);
}

// Link loaders look up an edge's ends in its reverse, so the node types must match.
void check_reverses(const std::vector<RelationSchema>& relations, uint32_t format) {
  for (const RelationSchema& relation : relations) {
    for (const std::optional<uint32_t> reverse : {relation.reverse, relation.imported_reverse}) {
      require(!reverse || relations[*reverse].mirrors(relation),
              "the reverse of " + quote(relation.name) + " must join its node types the other way");
    }
    if (!relation.reverse || format == 1) continue;
    const auto row_bytes = &FeatureSchema::stored_row_bytes;
    require(std::ranges::equal(relation.features, relations[*relation.reverse].features, {},
                               row_bytes, row_bytes),
            "the reverse of " + quote(relation.name) + " must have its features");
  }
}

History read_history(const Json& json) {
  History history{read_number(json.at("graph_version"), "graph_version", kMaxCount)};
  read_list(json, "earlier_graph_ids").get_to(history.earlier_graph_ids);
  if (const Json& then = json.at("partitioned"); !then.is_null()) {
    history.partitioned = {read_number(then.at("nodes"), "nodes", kMaxCount),
                           read_number(then.at("edges"), "edges", kMaxCount)};
    if (const char* key = "cut_edges"; then.contains(key))
      history.partitioned->cut_edges = read_number(then.at(key), key, kMaxCount);
  }
  return history;
}

Json write_partitioned(const std::optional<History::Partitioned>& then) {
  if (!then) return {};
  Json json{{"nodes", then->nodes}, {"edges", then->edges}};
  if (then->cut_edges) json["cut_edges"] = *then->cut_edges;
  return json;
}

Manifest read_graph(const Json& json) {
  require(json.at("format") == kFormatName, "this is not a Graphfeed manifest");
  if (json.at("version") != 1) read_version(json, kFormatVersion);
  Manifest manifest{json.at("graph_id").get<std::string>(),
                    json.at("partitioning_id").get<std::string>()};
  manifest.format = json.at("version").get<uint32_t>();
  manifest.partition_count = read_number(json.at("partitions"), "partitions", kMaxPartitions);
  require(manifest.partition_count > 0, "partitions must be at least 1");
  manifest.index_bytes = read_number(json.at("index_bytes"), "index_bytes", 8);
  require(manifest.index_bytes == 4 || manifest.index_bytes == 8, "index_bytes must be 4 or 8");
  manifest.schema.typed = json.at("typed").get<bool>();

  for (const Json& entry : read_list(json, "node_types")) read_node_type(entry, manifest);
  require(!manifest.schema.node_types.empty(), "there must be a node type");
  const Json& relations = read_list(json, "relations");
  for (const Json& entry : relations) read_relation(entry, relations.size(), manifest);
  check_reverses(manifest.schema.relations, manifest.format);
  require(
      manifest.schema.typed || (manifest.schema.node_types.size() == 1 && relations.size() == 1),
      "an untyped graph has one node type and one relation");
  if (manifest.format > 1) manifest.history = read_history(json);
  require(version_in(manifest.partitioning_id) == manifest.version(),
          "partitioning_id does not have the number of the graph's version");
  manifest.contents = read_contents(json, "", manifest.format);
  return manifest;
}

bool is_missing(const std::string& path) {
  std::error_code unreadable;
  return !std::filesystem::exists(path, unreadable) && !unreadable;
}

}  // namespace

uint32_t Manifest::listed_type(Adjacency adjacency) const {
  const RelationSchema& relation = schema.relations[adjacency.relation];
  return adjacency.is_out ? relation.source_type : relation.destination_type;
}

std::vector<Adjacency> Manifest::adjacencies_of(uint32_t relation) const {
  if (schema.relations[relation].out_edges) return {{relation}, {relation, true}};
  return {{relation}};
}

bool Manifest::lists_relations(uint32_t type) const {
  return format > 1 && std::ranges::count(schema.relations, type,
                                          &RelationSchema::destination_type) >= kManyRelations;
}

std::string to_json(const Manifest& manifest) {
  const Schema& schema = manifest.schema;
  Json node_types = Json::array();
  for (size_t i = 0; i < schema.node_types.size(); ++i)
    node_types.push_back(write_node_type(schema.node_types[i], manifest.node_starts[i]));
  Json relations = Json::array();
  for (size_t i = 0; i < schema.relations.size(); ++i)
    relations.push_back(write_relation(manifest, i));
  Json json{{"format", kFormatName},
            {"version", kFormatVersion},
            {"graph_version", manifest.version()},
            {"graph_id", manifest.graph_id},
            {"earlier_graph_ids", manifest.history.earlier_graph_ids},
            {"partitioning_id", manifest.partitioning_id},
            {"partitioned", write_partitioned(manifest.history.partitioned)},
            {"partitions", manifest.partition_count},
            {"index_bytes", manifest.index_bytes},
            {"typed", schema.typed},
            {"node_types", node_types},
            {"relations", relations}};
  write_contents(manifest.contents, "", json);
  return to_lines(json);
}

std::string to_json(const PartitionManifest& manifest) {
  Json json{{"partitioning_id", manifest.partitioning_id}, {"partition", manifest.partition}};
  write_contents(manifest.contents, file_names::partition(manifest.partition) + "/", json);
  return to_lines(json);
}

Manifest read_manifest_file(const std::string& path) {
  Manifest manifest;
  parse_file(path, read_file_or_object(path),
             [&](const Json& json) { manifest = read_graph(json); });
  return manifest;
}

Manifest read_manifest(const std::string& folder, std::optional<uint64_t> version) {
  const std::string path =
      folder + (is_url(folder) && folder.ends_with('/') ? "" : "/") + file_names::kManifest;
  if (is_url(folder) && object_store().kind_of(path) != ObjectKind::kFile)
    refuse("{} is not a partition folder, or not yet a whole one: it has no graph.json",
           quote(folder));
  if (!is_url(folder) && is_missing(path)) {
    refuse("{} is not a partition folder: {}", quote(folder),
           std::filesystem::exists(folder) ? "it has no graph.json" : "it does not exist");
  }
  Manifest newest = read_manifest_file(path);
  if (!version || *version == newest.version()) return newest;

  const std::string earlier_path = folder + "/" + file_names::earlier_manifest(*version);
  if (*version > newest.version() || is_missing(earlier_path)) {
    refuse("{} has no version {} (it has: {})", quote(folder), *version,
           join_numbers(list_versions(folder)));
  }
  Manifest earlier = read_manifest_file(earlier_path);
  require(earlier.version() == *version &&
              partitioning_in(earlier.partitioning_id) == partitioning_in(newest.partitioning_id),
          std::format("{} is not version {} of the graph in graph.json", quote(earlier_path),
                      *version));
  return earlier;
}

PartitionManifest read_partition_manifest(const std::string& folder, const Manifest& manifest,
                                          uint32_t part) {
  const std::string path = folder + "/" + file_names::partition_manifest(part, manifest.version());
  PartitionManifest read{manifest.partitioning_id, part};
  parse_file(path, read_file(path), [&](const Json& json) {
    require(json.at("partitioning_id") == manifest.partitioning_id,
            "it comes from another run of the partitioner than graph.json");
    require(json.at("partition") == part, "it belongs to another partition");
    read.contents = read_contents(json, file_names::partition(part) + "/", manifest.format);
  });
  return read;
}

}  // namespace graphfeed
