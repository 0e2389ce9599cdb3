#include "graphfeed/cli/file_arguments.h"

#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

std::pair<std::string, std::string> split_setting(const std::string& setting,
                                                  const std::string& form) {
  const size_t equals = setting.find('=');
  if (equals == setting.npos) refuse("write {}, not {}", form, quote(setting));
  return {setting.substr(0, equals), setting.substr(equals + 1)};
}

// The edges' tables, and then all tables.
std::pair<std::vector<TableFiles*>, std::vector<TableFiles*>> tables_of(GraphFiles& graph) {
  std::vector<TableFiles*> tables;
  const auto add = [&](std::optional<TableFiles>& table) {
    if (table) tables.push_back(&*table);
  };
  const auto add_named = [&](auto& owner) {
    for (NamedFiles& feature : owner.features) tables.push_back(&feature.files);
    for (NamedFiles& split : owner.splits) tables.push_back(&split.files);
  };
  for (EdgeFiles& edges : graph.relations) {
    for (auto* table : {&edges.table, &edges.sources, &edges.destinations}) add(*table);
  }
  const std::vector<TableFiles*> of_edges = tables;
  for (EdgeFiles& edges : graph.relations) add_named(edges);
  for (NodeFiles& nodes : graph.node_types) {
    add(nodes.table);
    add(nodes.assignment);
    add_named(nodes);
  }
  return {of_edges, tables};
}

bool has_file(const TableFiles& table, const std::filesystem::path& file) {
  return std::ranges::any_of(table.paths, [&](const std::filesystem::path& path) {
    return path.lexically_normal() == file.lexically_normal() || path.filename() == file;
  });
}

}  // namespace

void FileArguments::add_to(CLI::App& command) {
  const auto add_named = [&](const char* flag, const char* help) {
    command.add_option(flag, named_[flag], help)->type_name("NAME=FILE");
  };
  add_named("--node-feature", "A row per node: by position, or by an ID column");
  add_named("--edge-feature", "A row per edge");
  add_named("--node-split", "A mask that is set for the listed nodes");
  add_named("--edge-split", "A mask that is set for the listed edges");
  command.add_option("--store-as", store_as_, "Round a feature to float16, bfloat16 or float32")
      ->type_name("NAME=DTYPE");

  const auto add_option = [&](std::string name, const std::string& value, const char* help) {
    std::vector<std::string>& settings = options_[name];
    std::ranges::replace(name, '_', '-');
    command.add_option("--" + name, settings, help)
        ->type_name("[FILE=]" + value)
        ->allow_extra_args(false)
        ->group("In place of what is inferred (with no FILE, of the edges)");
  };
  add_option("separator", "MARK", "comma, tab, semicolon, spaces or another mark");
  add_option("header", "yes|no", "Whether the first row names the columns");
  add_option("skip_rows", "N", "Lines to leave out at the start");
  add_option("comment", "MARK", "What starts a comment, or none");
  add_option("decimal", "MARK", ". or ,");
  add_option("columns", "NAMES", "Such as src,dst,weight or id,feat*100,label; - leaves one out");
  add_option("member", "NAME", "The array to take from a .npz file");
}

std::vector<NamedFiles> FileArguments::named(const std::string& flag) const {
  std::vector<NamedFiles> list;
  for (const std::string& setting : named_.at(flag)) {
    const auto [name, file] = split_setting(setting, flag + " as NAME=FILE");
    list.push_back({name, {{file}}});
  }
  return list;
}

void FileArguments::add_features_to(NodeFiles& nodes, EdgeFiles& edges) const {
  const auto add = [&](std::vector<NamedFiles>& list, const char* flag) {
    std::ranges::move(named(flag), std::back_inserter(list));
  };
  add(nodes.features, "--node-feature");
  add(nodes.splits, "--node-split");
  add(edges.features, "--edge-feature");
  add(edges.splits, "--edge-split");
}

void FileArguments::set_options(GraphFiles& graph) const {
  const auto [of_edges, all] = tables_of(graph);
  for (const auto& [name, settings] : options_) {
    for (const std::string& setting : settings) {
      // A path may have an equals sign, and so may a mark be one.
      const size_t equals =
          setting.size() < 2 ? setting.npos : setting.rfind('=', setting.size() - 2);
      std::vector<TableFiles*> chosen =
          equals == setting.npos && !of_edges.empty() ? of_edges : all;
      if (equals != setting.npos)
        std::erase_if(chosen, [&](TableFiles* table) {
          return !has_file(*table, setting.substr(0, equals));
        });
      if (chosen.empty()) refuse("{} is for none of the files that are read", quote(setting));
      for (TableFiles* table : chosen) table->options.set(name, setting.substr(equals + 1));
    }
  }
}

StoredDTypes FileArguments::store_as() const {
  StoredDTypes dtypes;
  for (const std::string& setting : store_as_)
    dtypes.insert(split_setting(setting, "--store-as as NAME=DTYPE"));
  return dtypes;
}

NodeFiles stored_nodes(const StoredGraph& stored, uint32_t type, Workspace& workspace) {
  NodeFiles nodes{stored.manifest().schema.node_types[type].name};
  nodes.strings = stored.strings(type, workspace);
  nodes.id_kind = nodes.strings ? IdKind::kString : IdKind::kInteger;
  return nodes;
}

}  // namespace graphfeed
