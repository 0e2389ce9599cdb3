#include "graphfeed/cli/file_arguments.h"

#include <filesystem>

#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/paths.h"

namespace graphfeed {
namespace {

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

// `name` is the file's path or its last part, or the folder or pattern that it was given by.
std::vector<std::string> files_named(const TableFiles& table, const std::string& name) {
  const auto is_named = [&](const std::filesystem::path& path) {
    return (path / "").lexically_normal() == std::filesystem::path(name + "/").lexically_normal() ||
           path.filename() == name;
  };
  std::vector<std::string> files;
  for (const std::string& given : table.paths) {
    for (const std::string& path : expand_path(given, table.base)) {
      if (is_named(given) || is_named(join_path(table.base, given)) || is_named(path))
        files.push_back(path);
    }
  }
  return files;
}

void set_for_all(TableFiles& table, const std::string& name, const std::string& value) {
  table.options.set(name, value);
  for (auto& [path, options] : table.options_of) options.set(name, value);
}

// Returns whether the table has such a file.
bool set_for_file(TableFiles& table, const std::string& file, const std::string& name,
                  const std::string& value) {
  const std::vector<std::string> chosen = files_named(table, file);
  size_t all = 0;
  for (const std::string& given : table.paths) all += expand_path(given, table.base).size();
  if (!chosen.empty() && (chosen.size() == all || is_table_option(name))) {
    set_for_all(table, name, value);
    return true;
  }
  for (const std::string& path : chosen)
    table.options_of.try_emplace(path, table.options).first->second.set(name, value);
  return !chosen.empty();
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
  add_option("quotes", "yes|no", "Whether double quotes enclose fields");
  add_option("decimal", "MARK", ". or ,");
  add_option("columns", "NAMES", "Such as src,dst,weight or id,feat*100,label; - leaves one out");
  add_option("member", "NAME", "The array to take from a .npz file");
  add_option("features", "NAMES", "The columns to take, such as label,x:age+income; or none");
  add_option("fill", "COLUMN:VALUE", "What a missing value becomes");
  add_option("missing", "TEXT", "A text that stands for a missing value");
  add_option("time_format", "COLUMN:FORMAT", "How its dates are written, such as %d/%m/%Y");
  add_option("time_unit", "COLUMN:UNIT", "What its numbers count since 1970: D, s, ms, us or ns");
  add_option("dangling", "drop", "Leave out rows with an ID that is missing or no node's");
  add_option("repeated", "drop",
             "Leave out later rows of a node, and edges that equal an earlier one");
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
  // A path may have an equals sign, and so may a mark be one.
  const auto equals_in = [](const std::string& setting) {
    return setting.size() < 2 ? setting.npos : setting.rfind('=', setting.size() - 2);
  };
  for (const auto& [name, settings] : options_) {
    for (const std::string& setting : settings) {
      if (equals_in(setting) != setting.npos) continue;
      if (all.empty()) refuse("{} is for none of the files that are read", quote(setting));
      // These name a column, so they are for whichever files have it.
      if (const size_t colon = setting.find(':');
          colon != setting.npos &&
          graph.of_columns.set(name, setting.substr(0, colon), setting.substr(colon + 1)))
        continue;
      for (TableFiles* table : of_edges.empty() || name == "missing" ? all : of_edges)
        set_for_all(*table, name, setting);
    }
    for (const std::string& setting : settings) {
      const size_t equals = equals_in(setting);
      bool found = equals == setting.npos;
      for (size_t i = 0; equals != setting.npos && i < all.size(); ++i)
        found |= set_for_file(*all[i], setting.substr(0, equals), name, setting.substr(equals + 1));
      if (!found) refuse("{} is for none of the files that are read", quote(setting));
    }
  }
}

}  // namespace graphfeed
