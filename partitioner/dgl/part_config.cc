#include "graphfeed/partitioner/dgl/part_config.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/json_files.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partitioner/dgl/damage.h"
#include "graphfeed/partitioner/disk_file.h"
#include "graphfeed/partitioner/paths.h"

namespace graphfeed::dgl {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr uint64_t kMostBytes = 64 * kMiB;
using json_files::kMaxCount;

[[noreturn]] void refuse_as_too_old(const std::string& sign) {
  refuse("{}, so it is from before DGL 1.0; partition the graph again", sign);
}

const Json& field(const Json& object, const std::string& name) {
  if (!object.contains(name)) damaged("it has no {}", quote(name));
  return object.at(name);
}

uint64_t number_in(const Json& value, const std::string& what, uint64_t least, uint64_t most) {
  if (!value.is_number_unsigned() || value.get<uint64_t>() < least || value.get<uint64_t>() > most)
    damaged("{} is not a whole number from {} to {}", what, least, most);
  return value.get<uint64_t>();
}

std::vector<std::string> read_type_names(const Json& json, const std::string& key) {
  if (!json.contains(key)) refuse_as_too_old("it has no " + quote(key));
  const Json& numbers = json.at(key);
  if (!numbers.is_object() || numbers.empty()) damaged("{} names no types", quote(key));
  std::vector<std::string> names(numbers.size());
  for (const auto& [name, number] : numbers.items()) {
    if (name.empty()) damaged("{} has an empty name", quote(key));
    std::string& place =
        names[number_in(number, "the number of " + quote(name), 0, names.size() - 1)];
    if (!place.empty()) damaged("{} and {} have the same number", quote(place), quote(name));
    place = name;
  }
  return names;
}

std::vector<Range> read_ranges(const Json& list, const std::string& name, uint32_t parts) {
  const auto is_pair = [](const Json& range) { return range.is_array() && range.size() == 2; };
  if (!list.is_array() || list.size() != parts || !std::ranges::all_of(list, is_pair))
    damaged("{} must have a [start, end] for each of the {} partitions", quote(name), parts);
  const std::string what = "a bound of " + quote(name);
  std::vector<Range> ranges;
  for (const Json& pair : list) {
    Range& range = ranges.emplace_back();
    if (pair[0].is_number_integer() && pair[0] == pair[1]) continue;
    range = {number_in(pair[0], what, 0, kMaxCount), number_in(pair[1], what, 0, kMaxCount)};
  }
  return ranges;
}

// `noun` is "node" or "edge".
IdRanges read_map(const Json& json, const std::string& noun, uint32_t parts) {
  const std::string key = noun + "_map";
  const Json& map = field(json, key);
  if (!map.is_object()) refuse_as_too_old("its " + quote(key) + " has no ranges by type");
  const std::vector<std::string> names = read_type_names(json, noun.substr(0, 1) + "types");
  IdRanges ids = within(quote(key), [&] {
    std::vector<std::vector<Range>> ranges;
    ranges.reserve(names.size());
    for (const std::string& name : names)
      ranges.push_back(read_ranges(field(map, name), name, parts));
    return IdRanges(names, ranges, parts);
  });
  const std::string total_key = "num_" + noun + "s";
  const uint64_t total = number_in(field(json, total_key), quote(total_key), 0, kMaxCount);
  if (total != ids.total())
    damaged("{} is {}, and {} covers {}", quote(total_key), total, quote(key), ids.total());
  return ids;
}

RelationEnds read_ends(const std::string& relation, const IdRanges& nodes) {
  const std::vector<std::string> words = split(relation, ":");
  if (words.size() == 1) {
    refuse(
        "the relation {} has no end types, as before DGL 1.0; upgrade the file with DGL's "
        "tools/change_etype_to_canonical_etype.py",
        quote(relation));
  }
  const auto source = nodes.find(words.front());
  const auto destination = nodes.find(words.back());
  if (words.size() != 3 || words[1].empty() || !source || !destination)
    damaged("the relation {} is not SOURCE:NAME:DESTINATION with two node types", quote(relation));
  return {*source, *destination};
}

std::string read_path(const Json& entry, const std::string& key, const fs::path& folder) {
  const Json& value = field(entry, key);
  if (!value.is_string()) damaged("{} is not a path", quote(key));
  const auto& text = value.get_ref<const std::string&>();
  const fs::path path = text;
  const bool climbs = std::find(path.begin(), path.end(), "..") != path.end();
  if (path.empty() || path.is_absolute() || climbs || text.find('\0') != std::string::npos) {
    refuse(R"({} is {} (valid: a relative path within the JSON's folder, without ".."))",
           quote(key), quote(text));
  }
  return folder / path;
}

void add_part(const Json& entry, const fs::path& folder, PartConfig& config) {
  StructureFiles& structure = config.structure.emplace_back();
  if (entry.contains("part_graph_graphbolt"))
    structure.graphbolt = read_path(entry, "part_graph_graphbolt", folder);
  if (entry.contains("part_graph") || !structure.graphbolt)
    structure.graph = read_path(entry, "part_graph", folder);
  config.node_files.features.push_back(read_path(entry, "node_feats", folder));
  config.edge_files.features.push_back(read_path(entry, "edge_feats", folder));
  const fs::path beside = fs::path(structure.graph ? *structure.graph : *structure.graphbolt);
  config.node_files.original_ids.push_back(beside.parent_path() / "orig_nids.dgl");
  config.edge_files.original_ids.push_back(beside.parent_path() / "orig_eids.dgl");
}

PartConfig read_config(const Json& json, const std::string& path) {
  if (!json.contains("num_parts"))
    refuse(R"(it has no "num_parts", so it is not the JSON file of a graph that DGL partitioned)");
  const uint32_t parts = number_in(json.at("num_parts"), R"("num_parts")", 1, kMaxPartitions);
  PartConfig config{path, read_map(json, "node", parts), read_map(json, "edge", parts)};
  for (const std::string& relation : config.edges.names())
    config.ends.push_back(read_ends(relation, config.nodes));
  const fs::path folder = fs::path(path).parent_path();
  for (uint32_t part = 0; part < parts; ++part) {
    const std::string key = std::format("part-{}", part);
    const Json& entry = field(json, key);
    within(quote(key), [&] { add_part(entry, folder, config); });
  }
  config.node_files.mapping = folder / "node_mapping.pt";
  config.edge_files.mapping = folder / "edge_mapping.pt";
  return config;
}

}  // namespace

void PartConfig::check_within(const std::string& file) const {
  if (std::error_code absent; any_path || file == path || !fs::exists(file, absent) ||
                              lies_within(file, fs::path(path).parent_path()))
    return;
  refuse(
      "a symbolic link leads {} out of this file's folder; to allow that, run "
      "`graphfeed import-dgl --any-path`",
      quote(file));
}

bool PartConfig::typed() const {
  return nodes.types() > 1 || edges.types() > 1 || edges.names().front() != "_N:_E:_N";
}

RelationName PartConfig::relation_name(uint32_t relation) const {
  const std::vector<std::string> words = split(edges.names()[relation], ":");
  return {words[0], words[1], words[2]};
}

std::vector<std::string> PartConfig::files() const {
  std::vector<std::string> all{path};
  for (const auto& [graph, graphbolt] : structure) {
    if (graph) all.push_back(*graph);
    if (graphbolt) all.push_back(*graphbolt);
  }
  for (const RowFiles* rows : {&node_files, &edge_files}) {
    all.insert(all.end(), rows->features.begin(), rows->features.end());
    all.insert(all.end(), rows->original_ids.begin(), rows->original_ids.end());
    all.push_back(rows->mapping);
  }
  return all;
}

PartConfig read_part_config(const std::string& path, bool any_path) {
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable))
    refuse("{} is a folder; give the JSON file that DGL wrote in it", quote(path));
  const auto file = open_input(path);
  return within(quote(path), [&] {
    if (file->size() > kMostBytes) refuse("it is too large to be DGL's JSON file");
    try {
      PartConfig config = read_config(Json::parse(file->read_text(0, kMostBytes)), path);
      config.any_path = any_path;
      for (const std::string& each : config.files()) config.check_within(each);
      return config;
    } catch (const Json::exception& exception) {
      damaged("it is not JSON: {}", quote(exception.what()));
    }
  });
}

bool is_part_config(const std::string& path) {
  const fs::path name = fs::path(path).filename();
  if (name != file_names::kManifest) return name.extension() == ".json";
  std::error_code unreadable;
  if (!fs::is_regular_file(path, unreadable)) return false;
  return Json::parse(open_input(path)->read_text(0, kMostBytes), nullptr, false)
      .contains("num_parts");
}

}  // namespace graphfeed::dgl
