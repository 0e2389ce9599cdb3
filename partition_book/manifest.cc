#include "graphfeed/partition_book/manifest.h"

#include <algorithm>
#include <filesystem>
#include <limits>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/os/file.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"
#include "graphfeed/partition_book/json_files.h"
#include "graphfeed/partition_book/quantization_json.h"

namespace graphfeed {
namespace {

using namespace json_files;

constexpr uint32_t kQuantizedVersion = 2;

// The oldest that can describe the graph, so that older readers open all that they can.
uint32_t version_for(const Schema& schema) {
  const auto has_codes = [](const auto& owner) {
    return std::ranges::any_of(owner.features, [](const FeatureSchema& feature) {
      return feature.quantization.has_value();
    });
  };
  return std::ranges::any_of(schema.node_types, has_codes) ||
                 std::ranges::any_of(schema.relations, has_codes)
             ? kQuantizedVersion
             : kFormatVersion;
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

std::vector<FeatureSchema> read_features(const Json& owner) {
  std::vector<FeatureSchema> features;
  for (const Json& entry : read_list(owner, "features")) {
    FeatureSchema& feature = features.emplace_back(read_feature(entry));
    if (entry.contains("quantization"))
      feature.quantization = read_quantization(entry.at("quantization"), feature);
  }
  return features;
}

PartitionStarts read_starts(const Json& owner, uint32_t partition_count) {
  PartitionStarts starts;
  for (const Json& start : read_list(owner, "partition_starts")) {
    starts.push_back(read_number(start, "partition_starts", kMaxCount));
  }
  require(starts.size() == partition_count + 1 && starts.front() == 0 &&
              std::ranges::is_sorted(starts) &&
              starts.back() == read_number(owner.at("count"), "count", kMaxCount),
          "partition_starts must rise from 0 to count, with one step per partition");
  return starts;
}

void read_node_type(const Json& entry, Manifest& manifest) {
  manifest.node_starts.push_back(read_starts(entry, manifest.partition_count));
  const uint64_t count = manifest.node_starts.back().back();
  require(manifest.index_bytes == 8 || count <= std::numeric_limits<uint32_t>::max(),
          "index_bytes is too small for the node count");
  const bool unsorted = entry.value("unsorted_strings", false);
  manifest.schema.node_types.push_back({entry.at("name").get<std::string>(), count,
                                        read_features(entry),
                                        unsorted || entry.value("string_ids", false), unsorted});
}

void read_relation(const Json& entry, uint64_t relation_count, Manifest& manifest) {
  const uint64_t last_type = manifest.schema.node_types.size() - 1;
  manifest.edge_starts.push_back(read_starts(entry, manifest.partition_count));
  RelationSchema& relation = manifest.schema.relations.emplace_back(
      entry.at("name").get<std::string>(),
      read_number(entry.at("source_type"), "source_type", last_type),
      read_number(entry.at("destination_type"), "destination_type", last_type),
      manifest.edge_starts.back().back(), read_features(entry));
  if (!entry.at("reverse").is_null()) {
    relation.reverse = read_number(entry.at("reverse"), "reverse", relation_count - 1);
  }
  if (const char* key = "imported_reverse"; entry.contains(key))
    relation.imported_reverse = read_number(entry.at(key), key, relation_count - 1);
}

// Link loaders look an edge's ends up in its reverse, where they must be in range.
void check_reverses(const std::vector<RelationSchema>& relations) {
  for (const RelationSchema& relation : relations) {
    for (const std::optional<uint32_t> reverse : {relation.reverse, relation.imported_reverse}) {
      require(!reverse || relations[*reverse].mirrors(relation),
              "the reverse of " + quote(relation.name) + " must join its node types the other way");
    }
  }
}

Manifest read_graph(const Json& json) {
  require(json.at("format") == kFormatName, "this is not a Graphfeed manifest");
  if (json.at("version") != kFormatVersion) read_version(json, kQuantizedVersion);
  Manifest manifest{json.at("graph_id").get<std::string>(),
                    json.at("partitioning_id").get<std::string>()};
  manifest.partition_count = read_number(json.at("partitions"), "partitions", kMaxPartitions);
  require(manifest.partition_count > 0, "partitions must be at least 1");
  manifest.index_bytes = read_number(json.at("index_bytes"), "index_bytes", 8);
  require(manifest.index_bytes == 4 || manifest.index_bytes == 8, "index_bytes must be 4 or 8");
  manifest.schema.typed = json.at("typed").get<bool>();

  for (const Json& entry : read_list(json, "node_types")) read_node_type(entry, manifest);
  require(!manifest.schema.node_types.empty(), "there must be a node type");
  const Json& relations = read_list(json, "relations");
  for (const Json& entry : relations) read_relation(entry, relations.size(), manifest);
  check_reverses(manifest.schema.relations);
  require(
      manifest.schema.typed || (manifest.schema.node_types.size() == 1 && relations.size() == 1),
      "an untyped graph has one node type and one relation");
  const uint32_t needed = version_for(manifest.schema);
  require(json.at("version") == needed,
          std::format("the format version is {}, but its features are those of version {}",
                      json.at("version").dump(), needed));
  manifest.files = read_files(json);
  return manifest;
}

}  // namespace

PartitionStarts edge_id_starts(uint64_t edge_count, uint32_t partition_count) {
  PartitionStarts starts;
  for (uint32_t part = 0; part <= partition_count; ++part) {
    starts.push_back(even_run_start(edge_count, partition_count, part));
  }
  return starts;
}

std::string to_json(const Manifest& manifest) {
  const Schema& schema = manifest.schema;
  Json node_types = Json::array();
  for (size_t i = 0; i < schema.node_types.size(); ++i) {
    const NodeTypeSchema& type = schema.node_types[i];
    node_types.push_back({{"name", type.name},
                          {"count", type.count},
                          {"partition_starts", manifest.node_starts[i]},
                          {"features", write_features(type.features)}});
    // A reader that knows only the second key must not take these for strings in order.
    if (type.string_ids)
      node_types.back()[type.unsorted_strings ? "unsorted_strings" : "string_ids"] = true;
  }
  Json relations = Json::array();
  for (size_t i = 0; i < schema.relations.size(); ++i) {
    const RelationSchema& relation = schema.relations[i];
    relations.push_back({{"name", relation.name},
                         {"source_type", relation.source_type},
                         {"destination_type", relation.destination_type},
                         {"count", relation.count},
                         {"reverse", relation.reverse ? Json(*relation.reverse) : Json()},
                         {"partition_starts", manifest.edge_starts[i]},
                         {"features", write_features(relation.features)}});
    if (relation.imported_reverse)
      relations.back()["imported_reverse"] = *relation.imported_reverse;
  }
  const Json json{{"format", kFormatName},
                  {"version", version_for(schema)},
                  {"graph_id", manifest.graph_id},
                  {"partitioning_id", manifest.partitioning_id},
                  {"partitions", manifest.partition_count},
                  {"index_bytes", manifest.index_bytes},
                  {"typed", schema.typed},
                  {"node_types", node_types},
                  {"relations", relations},
                  {"files", write_files(manifest.files)}};
  return json.dump(2) + "\n";
}

std::string to_json(const PartitionManifest& manifest) {
  const Json json{{"partitioning_id", manifest.partitioning_id},
                  {"partition", manifest.partition},
                  {"files", write_files(manifest.files)}};
  return json.dump(2) + "\n";
}

Manifest read_manifest(const std::string& folder) {
  const std::string path = folder + "/" + file_names::kManifest;
  std::error_code unreadable;
  if (!std::filesystem::exists(path, unreadable) && !unreadable) {
    refuse("{} is not a partition folder: {}", quote(folder),
           std::filesystem::exists(folder) ? "it has no graph.json" : "it does not exist");
  }
  Manifest manifest;
  parse_file(path, read_file(path), [&](const Json& json) { manifest = read_graph(json); });
  return manifest;
}

PartitionManifest read_partition_manifest(const std::string& folder, const Manifest& manifest,
                                          uint32_t part) {
  const std::string path = folder + "/" + file_names::partition_manifest(part);
  PartitionManifest read{manifest.partitioning_id, part};
  parse_file(path, read_file(path), [&](const Json& json) {
    require(json.at("partitioning_id") == manifest.partitioning_id,
            "it comes from another run of the partitioner than graph.json");
    require(json.at("partition") == part, "it belongs to another partition");
    read.files = read_files(json);
  });
  return read;
}

}  // namespace graphfeed
