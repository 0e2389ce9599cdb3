#include "graphfeed/partition_book/manifest.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/file.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/file_names.h"

namespace graphfeed {
namespace {

using Json = nlohmann::ordered_json;

constexpr uint64_t kMaxCount = uint64_t{1} << 56;
constexpr uint64_t kMaxRowBytes = uint64_t{1} << 40;
constexpr int kMaxDepth = 64;

void require(bool holds, const std::string& complaint) {
  if (!holds) fail(ErrorCode::kDamagedData, "{}", complaint);
}

// The library would turn -1 or 0.5 into some unsigned number without a word.
uint64_t read_number(const Json& json, const std::string& what, uint64_t most) {
  require(json.is_number_unsigned() && json.get<uint64_t>() <= most,
          std::format("{} must be a whole number from 0 to {}", what, most));
  return json.get<uint64_t>();
}

const Json& read_list(const Json& json, const char* key) {
  require(json.at(key).is_array(), std::format("{} must be a list", key));
  return json.at(key);
}

Json write_features(const std::vector<FeatureSchema>& features) {
  Json list = Json::array();
  for (const FeatureSchema& feature : features) {
    list.push_back({{"name", feature.name},
                    {"dtype", name_of(feature.dtype)},
                    {"row_shape", feature.row_shape}});
    if (!feature.categories.empty()) list.back()["categories"] = feature.categories;
  }
  return list;
}

std::vector<FeatureSchema> read_features(const Json& owner) {
  std::vector<FeatureSchema> features;
  for (const Json& entry : read_list(owner, "features")) {
    const auto dtype_name = entry.at("dtype").get<std::string>();
    const auto dtype = find_dtype(dtype_name);
    require(dtype.has_value(), "unknown dtype " + quote(dtype_name));
    FeatureSchema& feature = features.emplace_back(entry.at("name").get<std::string>(), *dtype);
    for (const Json& extent : read_list(entry, "row_shape")) {
      feature.row_shape.push_back(
          static_cast<int64_t>(read_number(extent, "row_shape", kMaxRowBytes)));
    }
    if (entry.contains("categories")) read_list(entry, "categories").get_to(feature.categories);
    require(feature.row_bytes() <= kMaxRowBytes, "the rows of a feature are too large");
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

Json write_files(const FileRecords& files) {
  Json json = Json::object();
  for (const auto& [path, file] : files) json[path] = {{"bytes", file.bytes}, {"xxh3", file.xxh3}};
  return json;
}

FileRecords read_files(const Json& json) {
  FileRecords files;
  for (const auto& [path, file] : json.at("files").items()) {
    files[path] = {read_number(file.at("bytes"), "bytes", std::numeric_limits<int64_t>::max()),
                   file.at("xxh3").get<std::string>()};
  }
  return files;
}

void read_node_type(const Json& entry, Manifest& manifest) {
  manifest.node_starts.push_back(read_starts(entry, manifest.partition_count));
  const uint64_t count = manifest.node_starts.back().back();
  require(manifest.index_bytes == 8 || count <= std::numeric_limits<uint32_t>::max(),
          "index_bytes is too small for the node count");
  manifest.schema.node_types.push_back({entry.at("name").get<std::string>(), count,
                                        read_features(entry), entry.value("string_ids", false)});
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
}

// Link loaders look an edge's ends up in its reverse, where they must be in range.
void check_reverses(const std::vector<RelationSchema>& relations) {
  for (const RelationSchema& relation : relations) {
    if (!relation.reverse) continue;
    const RelationSchema& reverse = relations[*relation.reverse];
    require(reverse.source_type == relation.destination_type &&
                reverse.destination_type == relation.source_type,
            "the reverse of " + quote(relation.name) + " must join its node types the other way");
  }
}

Manifest read_graph(const Json& json) {
  require(json.at("format") == kFormatName, "this is not a Graphfeed manifest");
  const uint64_t version = read_number(json.at("version"), "version", kMaxCount);
  require(version == kFormatVersion,
          std::format("the format version is {}, and this Graphfeed reads version {}; upgrade it",
                      version, kFormatVersion));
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
  manifest.files = read_files(json);
  return manifest;
}

// The library copies values by recursion, so deep nesting would overflow the stack.
bool limit_depth(int depth, Json::parse_event_t, const Json&) {
  if (depth > kMaxDepth) fail(ErrorCode::kDamagedData, "it is nested too deeply");
  return true;
}

template <typename Reader>
auto read_json_file(const std::string& path, Reader reader) {
  const std::string text = read_file(path);
  try {
    return reader(Json::parse(text, limit_depth));
  } catch (const std::exception& exception) {
    fail(ErrorCode::kDamagedData, "{}: {}", quote(path), exception.what());
  }
}

}  // namespace

PartitionStarts edge_id_starts(uint64_t edge_count, uint32_t partition_count) {
  PartitionStarts starts;
  for (uint32_t part = 0; part <= partition_count; ++part) {
    starts.push_back(even_run_start(edge_count, partition_count, part));
  }
  return starts;
}

void check_replicas(uint32_t replicas, uint32_t holders) {
  if (replicas < 1 || replicas > holders)
    refuse("--replicas is {} (valid: 1 to the number of hosts, {})", replicas, holders);
}

std::vector<uint32_t> even_run(uint32_t partition_count, uint32_t runs, uint32_t run,
                               uint32_t replicas) {
  check_replicas(replicas, runs);
  std::vector<uint32_t> parts;
  for (uint32_t copy = 0; copy < replicas; ++copy) {
    const uint32_t taken = (run + copy) % runs;
    const uint64_t end = even_run_start(partition_count, runs, taken + 1);
    for (uint32_t part = even_run_start(partition_count, runs, taken); part < end; ++part)
      parts.push_back(part);
  }
  return parts;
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
    if (type.string_ids) node_types.back()["string_ids"] = true;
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
  }
  const Json json{{"format", kFormatName},
                  {"version", kFormatVersion},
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
  return read_json_file(path, read_graph);
}

PartitionManifest read_partition_manifest(const std::string& folder, const Manifest& manifest,
                                          uint32_t part) {
  return read_json_file(folder + "/" + file_names::partition_manifest(part), [&](const Json& json) {
    require(json.at("partitioning_id") == manifest.partitioning_id,
            "it comes from another run of the partitioner than graph.json");
    require(json.at("partition") == part, "it belongs to another partition");
    return PartitionManifest{manifest.partitioning_id, part, read_files(json)};
  });
}

}  // namespace graphfeed
