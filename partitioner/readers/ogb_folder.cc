#include <zlib.h>

#include <algorithm>
#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/graph_files.h"
#include "graphfeed/partitioner/readers/mag240m.h"
#include "graphfeed/partitioner/readers/zip_archive.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;

// The file of that name with ".csv.gz" or ".csv".
std::optional<fs::path> find_csv(const fs::path& stem) {
  for (const char* ending : {".csv.gz", ".csv"}) {
    if (std::error_code unreadable; fs::exists(stem.string() + ending, unreadable))
      return stem.string() + ending;
  }
  return std::nullopt;
}

fs::path require_csv(const fs::path& stem) {
  if (const auto path = find_csv(stem)) return *path;
  refuse("{} is missing", quote(stem.string() + ".csv.gz"));
}

std::vector<fs::path> paths_in(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  std::vector<fs::path> paths{fs::directory_iterator(folder), {}};
  std::ranges::sort(paths);
  return paths;
}

TableFiles csv_table(const fs::path& path, std::vector<std::string> columns = {"x*"}) {
  return {{path},
          {.separator = ',', .header = false, .skip_rows = 0, .columns = std::move(columns)}};
}

TableFiles member_of(const fs::path& path, const std::string& name) {
  return {{path}, {.member = name}};
}

std::vector<std::vector<std::string>> read_small_csv(const fs::path& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  std::string text(kMiB, '\0');
  const int count = gzread(file.get(), text.data(), text.size());
  if (count < 0) refuse("{} cannot be read", quote(path.string()));
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line : split(text.substr(0, count), "\n")) {
    if (!trim(line).empty()) rows.push_back(split(trim(line), ","));
  }
  return rows;
}

[[noreturn]] void refuse_counts(const fs::path& path) {
  refuse("{} must give the node count of one graph; sets of many graphs are not supported",
         quote(path.string()));
}

// "node-feat" and "node_year" become "feat" and "year".
std::optional<std::string> feature_name(const std::string& stem, const std::string& owner) {
  const bool is_feature =
      stem.size() > 5 && stem.starts_with(owner) && (stem[4] == '-' || stem[4] == '_');
  return is_feature && stem != "edge_index" ? std::optional(stem.substr(5)) : std::nullopt;
}

void add_features(const fs::path& folder, const std::string& owner,
                  std::vector<NamedFiles>& features) {
  for (const fs::path& path : paths_in(folder)) {
    const std::string stem = split(path.filename().string(), ".").front();
    const auto name = feature_name(stem, owner);
    if (name && find_csv(folder / stem) == path) features.push_back({*name, csv_table(path)});
  }
}

void add_splits(const fs::path& root, const std::string& type, NodeFiles& nodes) {
  std::vector<fs::path> schemes = paths_in(root / "split");
  std::erase_if(schemes, [](const fs::path& path) {
    return !fs::is_directory(path) || path.filename().string().find_first_of("._") == 0;
  });
  for (const fs::path& scheme : schemes) {
    const std::string prefix = schemes.size() > 1 ? scheme.filename().string() + "_" : "";
    for (const auto& [file, mask] :
         {std::pair("train", "train_mask"), {"valid", "val_mask"}, {"test", "test_mask"}}) {
      if (const auto path = find_csv(scheme / type / file))
        nodes.splits.push_back({prefix + mask, csv_table(*path)});
    }
  }
}

EdgeFiles list_relation(const fs::path& folder, const RelationName& name) {
  EdgeFiles edges{name, csv_table(require_csv(folder / "edge"), {"src", "dst"})};
  if (const auto path = find_csv(folder / "num-edge-list")) {
    if (const auto counts = read_small_csv(*path); !counts.empty())
      edges.count = number_from<int64_t>(counts[0][0]);
  }
  add_features(folder, "edge", edges.features);
  return edges;
}

GraphFiles list_untyped(const fs::path& raw) {
  const fs::path counts_path = require_csv(raw / "num-node-list");
  const auto counts = read_small_csv(counts_path);
  if (counts.size() != 1 || !number_from<int64_t>(counts[0][0])) refuse_counts(counts_path);
  NodeFiles nodes{kUntypedNode, number_from<int64_t>(counts[0][0])};
  add_features(raw, "node", nodes.features);
  // ogbn-proteins uses this name until OGB's own reader renames the file.
  if (const auto path = find_csv(raw / "species"); path && !find_csv(raw / "node_species"))
    nodes.features.push_back({"species", csv_table(*path)});
  return {false, {nodes}, {list_relation(raw, {kUntypedNode, kUntypedRelation, kUntypedNode})}};
}

int64_t read_count(const fs::path& path, const std::string& member, Workspace& workspace) {
  const auto table = open_table(member_of(path, member), Purpose::kValues, workspace);
  const Rows counts = table->read({{{{0}}}}, workspace)[0].rows;
  const auto count = workspace.load<int64_t>(cast(counts, DType::kInt64), "the node count");
  if (count.size() != 1) refuse_counts(path);
  return count[0];
}

std::vector<std::string> arrays_in(const fs::path& path) {
  std::vector<std::string> names;
  if (!fs::exists(path)) return names;
  const ZipArchive archive = within(quote(path.string()), [&] { return ZipArchive(path); });
  for (const std::string& member : archive.names()) names.push_back(fs::path(member).stem());
  return names;
}

// The largest data sets come as .npz files.
GraphFiles list_binary(const fs::path& raw, Workspace& workspace) {
  const fs::path data = raw / "data.npz";
  GraphFiles graph{
      false,
      {{kUntypedNode, read_count(data, "num_nodes_list", workspace)}},
      {{{kUntypedNode, kUntypedRelation, kUntypedNode}, member_of(data, "edge_index")}}};
  for (const fs::path& path : {data, raw / "node-label.npz"}) {
    for (const std::string& stem : arrays_in(path)) {
      if (const auto name = feature_name(stem, "node"))
        graph.node_types[0].features.push_back({*name, member_of(path, stem)});
      if (const auto name = feature_name(stem, "edge"))
        graph.relations[0].features.push_back({*name, member_of(path, stem)});
    }
  }
  return graph;
}

// Each feature's file has an array for each type or relation with that feature.
GraphFiles list_typed_binary(const fs::path& raw, Workspace& workspace) {
  const auto features_of = [&](const std::string& member, const std::string& owner) {
    std::vector<NamedFiles> features;
    for (const fs::path& path : paths_in(raw)) {
      const auto name = feature_name(path.stem(), owner);
      if (name && path.extension() == ".npz" && *name != "index_dict" &&
          std::ranges::count(arrays_in(path), member) > 0)
        features.push_back({name->substr(0, name->rfind("_dict")), member_of(path, member)});
    }
    return features;
  };
  GraphFiles graph{true};
  const fs::path counts = raw / "num_nodes_dict.npz";
  for (const std::string& type : arrays_in(counts)) {
    graph.node_types.push_back({.name = type,
                                .count = read_count(counts, type, workspace),
                                .features = features_of(type, "node")});
  }
  const fs::path edges = raw / "edge_index_dict.npz";
  for (const std::string& member : arrays_in(edges)) {
    graph.relations.push_back({.name = parse_triplet(member, edges),
                               .table = member_of(edges, member),
                               .features = features_of(member, "edge")});
  }
  return graph;
}

GraphFiles list_typed(const fs::path& raw) {
  const auto check_names = [](const std::vector<std::string>& names, const fs::path& source) {
    for (const std::string& name : names) {
      if (name.empty() || name == ".." || name.find('/') != name.npos)
        refuse("{}: {} cannot name a folder of the data set", quote(source.string()), quote(name));
    }
  };
  GraphFiles graph{true};
  const fs::path counts_path = require_csv(raw / "num-node-dict");
  const auto counts = read_small_csv(counts_path);
  if (counts.size() != 2 || counts[0].size() != counts[1].size()) refuse_counts(counts_path);
  check_names(counts[0], counts_path);
  for (size_t i = 0; i < counts[0].size(); ++i) {
    NodeFiles& nodes =
        graph.node_types.emplace_back(counts[0][i], number_from<int64_t>(counts[1][i]));
    if (!nodes.count) refuse_counts(counts_path);
    for (const char* folder : {"node-feat", "node-label"})
      add_features(raw / folder / nodes.name, "node", nodes.features);
  }
  const fs::path triplets = require_csv(raw / "triplet-type-list");
  for (const auto& names : read_small_csv(triplets)) {
    if (names.size() != 3)
      refuse("{}: a line has {} fields, not 3", quote(triplets.string()), names.size());
    check_names(names, triplets);
    graph.relations.push_back(
        list_relation(raw / "relations" / (names[0] + "___" + names[1] + "___" + names[2]),
                      {names[0], names[1], names[2]}));
  }
  return graph;
}

fs::path raw_folder(const fs::path& path) {
  return fs::is_directory(path / "raw") ? path / "raw" : path;
}

}  // namespace

bool is_ogb_folder(const std::string& path) {
  if (std::error_code unreadable; !fs::is_directory(path, unreadable)) return false;
  const fs::path raw = raw_folder(path);
  return find_csv(raw / "num-node-list") || find_csv(raw / "num-node-dict") ||
         fs::exists(raw / "data.npz") || fs::exists(raw / "edge_index_dict.npz") ||
         is_mag240m(path);
}

GraphFiles list_ogb_folder(const std::string& path, Workspace& workspace) {
  if (is_mag240m(path)) return list_mag240m(path, workspace);
  const fs::path raw = raw_folder(path);
  const fs::path root = raw == path ? raw / ".." : fs::path(path);
  GraphFiles graph = find_csv(raw / "num-node-dict")   ? list_typed(raw)
                     : find_csv(raw / "num-node-list") ? list_untyped(raw)
                     : fs::exists(raw / "data.npz")    ? list_binary(raw, workspace)
                                                       : list_typed_binary(raw, workspace);
  size_t splits = 0;
  for (NodeFiles& nodes : graph.node_types) {
    nodes.id_kind = IdKind::kInteger;
    add_splits(root, graph.typed ? nodes.name : "", nodes);
    splits += nodes.splits.size();
  }
  workspace.note(quote(path) +
                 ": an OGB data set; it does not say whether edges go both ways (--undirected adds "
                 "their reverses)");
  if (splits == 0 && fs::exists(root / "split"))
    workspace.warn(quote(path) + ": its splits are left out, because they are not CSV");
  return graph;
}

}  // namespace graphfeed
