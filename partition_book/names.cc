#include "graphfeed/partition_book/names.h"

#include <format>
#include <regex>

namespace graphfeed {
namespace {

std::string of_nodes(uint32_t type, const char* what) {
  return std::format("nodes{}.{}", type, what);
}

std::string of_edges(uint32_t part, Adjacency adjacency, const std::string& what) {
  return std::format("part{}/{}{}.{}", part, adjacency.is_out ? "out" : "edges", adjacency.relation,
                     what);
}

std::string with_version(const std::string& stem, uint64_t version, const char* extension) {
  return version == 1 ? stem + extension : std::format("{}.{}{}", stem, version, extension);
}

}  // namespace

namespace array_names {

std::string node_ids(uint32_t type) { return of_nodes(type, "ids"); }
std::string nodes_by_id(uint32_t type) { return of_nodes(type, "by_id"); }
std::string strings(uint32_t type) { return of_nodes(type, "strings"); }
std::string string_offsets(uint32_t type) { return of_nodes(type, "string_offsets"); }
std::string string_order(uint32_t type) { return of_nodes(type, "string_order"); }

std::string column(uint32_t part, ColumnId id) {
  switch (id.kind) {
    case ColumnKind::kNodeFeature:
      return std::format("part{}/nodes{}.feature{}", part, id.owner, id.feature);
    case ColumnKind::kEdgeFeature:
      return of_edges(part, {id.owner}, "feature" + std::to_string(id.feature));
    case ColumnKind::kEdgeId:
    case ColumnKind::kOutEdgeId:
      return of_edges(part, {id.owner, id.kind == ColumnKind::kOutEdgeId}, "ids");
    case ColumnKind::kEdgeSource:
      return of_edges(part, {id.owner}, "sources");
    case ColumnKind::kOutDestination:
      return of_edges(part, {id.owner, true}, "destinations");
    case ColumnKind::kEdgeIndex:
      return edges_by_id(part, id.owner);
    case ColumnKind::kEdgeDestination:
    case ColumnKind::kInDegree:
    case ColumnKind::kOutDegree:
      break;
  }
  return offsets(part, {id.owner, id.kind == ColumnKind::kOutDegree});
}

std::string row_places(uint32_t part, ColumnId feature) {
  return of_edges(part, {feature.owner}, "places" + std::to_string(feature.feature));
}

std::string offsets(uint32_t part, Adjacency adjacency) {
  return of_edges(part, adjacency, "offsets");
}

std::string listed_nodes(uint32_t part, Adjacency adjacency) {
  return of_edges(part, adjacency, "nodes");
}

std::string edge_id_set(uint32_t part, uint32_t relation) {
  return of_edges(part, {relation}, "id_set");
}

std::string edges_by_id(uint32_t part, uint32_t relation) {
  return of_edges(part, {relation}, "by_id");
}

std::string relation_offsets(uint32_t part, uint32_t type) {
  return file_names::partition(part) + "/" + of_nodes(type, "relation_offsets");
}

std::string relations(uint32_t part, uint32_t type) {
  return file_names::partition(part) + "/" + of_nodes(type, "relations");
}

std::optional<uint32_t> partition_of(const std::string& array) {
  constexpr std::string_view kPrefix = "part";
  if (!array.starts_with(kPrefix)) return std::nullopt;
  return std::stoul(array.substr(kPrefix.size()));
}

}  // namespace array_names

namespace file_names {

std::string earlier_manifest(uint64_t version) { return std::format("graph.{}.json", version); }

std::string partition(uint32_t part) { return "part" + std::to_string(part); }

std::string partition_manifest(uint32_t part, uint64_t version) {
  return with_version(partition(part) + "/part", version, ".json");
}

// Arrays that need the same kind of paging share a file.
std::string file_for(const std::string& array, uint64_t version) {
  const std::string folder = array.substr(0, array.find('/') + 1);
  const std::string_view name = std::string_view(array).substr(folder.size());
  const std::string_view what = name.substr(name.find('.') + 1);
  const auto stem = [&]() -> std::string_view {
    if (name.starts_with("out")) return "out_edges";
    if (name.starts_with("nodes")) return what.starts_with("relation") ? "edges" : name;
    if (what.starts_with("feature")) return "edge_features";
    return what == "offsets" || what == "nodes" || what == "sources" ? "edges" : "edge_ids";
  };
  return with_version(folder + std::string(stem()), version, ".bin");
}

std::optional<uint64_t> version_of(const std::string& path) {
  static const std::regex kOurs(
      R"((graph(?=\.\d)|part\d{1,4}/part)(?:\.([1-9]\d{0,15}))?\.json|)"
      R"((?:part\d{1,4}/)?((?:nodes|edges)\d{1,10}\.[a-z]\w{0,30}|edges|edge_ids|edge_features|out_edges))"
      R"((?:\.([1-9]\d{0,15}))?\.bin)");
  std::smatch match;
  if (!std::regex_match(path, match, kOurs)) return std::nullopt;
  const auto& number = match[1].matched ? match[2] : match[4];
  return number.matched ? std::stoull(number) : 1;
}

}  // namespace file_names
}  // namespace graphfeed
