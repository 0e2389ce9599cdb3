#include "graphfeed/partitioner/readers/mag240m.h"

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/paths.h"
#include "graphfeed/partitioner/readers/array_table.h"
#include "graphfeed/partitioner/readers/torch_file.h"

namespace graphfeed {
namespace {

std::string processed_folder(const std::string& path) {
  return is_folder(path + "/processed") ? path + "/processed" : path;
}

std::string last_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// "node_feat.npy" has the feature "feat".
std::vector<NamedFiles> features_in(const std::string& folder, const std::string& prefix) {
  std::vector<NamedFiles> features;
  if (!is_folder(folder)) return features;
  for (const FolderEntry& entry : list_folder(folder)) {
    const std::string name = last_name(entry.path);
    if (name.starts_with(prefix) && name.ends_with(".npy") && name != "edge_index.npy")
      features.push_back(
          {name.substr(prefix.size(), name.size() - prefix.size() - 4), {{entry.path}}});
  }
  return features;
}

// An unreadable pickle gives only a warning, since the graph is usable without it.
template <typename Take>
void read_pickle(const std::string& path, const char* loss, Workspace& workspace, Take take) {
  try {
    take(TorchFile(path, workspace));
  } catch (const Error& error) {
    workspace.warn(std::format("{} cannot be read ({}), so {}", quote(path), error.what(), loss));
  }
}

std::vector<NamedFiles> splits_in(const TorchFile& file, const std::string& path) {
  std::vector<NamedFiles> splits;
  for (const auto& [key, mask] : {std::pair("train", "train_mask"),
                                  {"valid", "val_mask"},
                                  {"test", "test_mask"},
                                  {"test-whole", "test_whole_mask"},
                                  {"test-dev", "test_dev_mask"},
                                  {"test-challenge", "test_challenge_mask"}}) {
    const PickleValue* listed = file.root().find(key);
    if (!listed) continue;
    const auto open = [ids = file.integers(*listed), label = quote(path)](Purpose, Workspace&) {
      return table_of_array(ids, {}, label);
    };
    splits.push_back({mask, {.open = open}});
  }
  return splits;
}

}  // namespace

RelationName parse_triplet(const std::string& name, const std::string& source) {
  const std::vector<std::string> parts = split(name, "___");
  if (parts.size() != 3)
    refuse("{}: {} is not SOURCE___RELATION___DESTINATION", quote(source), quote(name));
  return {parts[0], parts[1], parts[2]};
}

bool is_mag240m(const std::string& path) {
  const std::string processed = processed_folder(path);
  return std::ranges::any_of(list_folder(processed), [](const FolderEntry& entry) {
    return last_name(entry.path).find("___") != std::string::npos &&
           is_file(entry.path + "/edge_index.npy");
  });
}

GraphFiles list_mag240m(const std::string& path, Workspace& workspace) {
  const std::string processed = processed_folder(path);
  const std::string root = parent_of(absolute_path(processed));
  GraphFiles graph{true};
  for (const FolderEntry& entry : list_folder(processed)) {
    if (!is_file(entry.path + "/edge_index.npy")) continue;
    graph.relations.push_back({.name = parse_triplet(last_name(entry.path), processed),
                               .table = TableFiles{{entry.path + "/edge_index.npy"}},
                               .features = features_in(entry.path, "edge_")});
  }
  list_mentioned_types(graph);
  for (NodeFiles& nodes : graph.node_types) {
    nodes.id_kind = IdKind::kInteger;
    if (nodes.name != "..") nodes.features = features_in(processed + "/" + nodes.name, "node_");
  }
  read_pickle(root + "/meta.pt", "nodes with neither edges nor features are left out", workspace,
              [&](const TorchFile& file) {
                for (NodeFiles& nodes : graph.node_types)
                  nodes.count = file.root().at(nodes.name).as_integer();
              });
  const auto papers = std::ranges::find(graph.node_types, "paper", &NodeFiles::name);
  if (papers != graph.node_types.end()) {
    const std::string splits = root + "/split_dict.pt";
    read_pickle(splits, "the splits are left out; `graphfeed add-feature --node-split` adds them",
                workspace,
                [&](const TorchFile& file) { papers->splits = splits_in(file, splits); });
  }
  workspace.note(quote(path) +
                 ": OGB's MAG240M; its edges go one way (--undirected adds their reverses)");
  return graph;
}

}  // namespace graphfeed
