#include "graphfeed/cli/file_arguments.h"

#include <filesystem>

#include "graphfeed/cli/work_arguments.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/paths.h"

namespace graphfeed {
namespace {

// Returns two lists of input tables: those that hold the edges' ends, and all of them.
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

// Returns the input table's files that `name` refers to. It may be a file's path or base name, or
// the folder or pattern by which the file was given.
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

// Returns whether `file` is among the input table's files.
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
  add_named("--node-feature",
            "One node feature, made of all the file's columns. Rows are matched to nodes by an ID "
            "column if there is one, and otherwise by position.");
  add_named("--edge-feature",
            "One edge feature, with a row for each edge, in the order of the edges.");
  add_named("--node-split",
            "A mask that is true for the listed node IDs. They must be distinct, and the list may "
            "be empty.");
  add_named("--edge-split",
            "A mask that is true for the listed edge IDs. They must be distinct, and the list may "
            "be empty.");

  const auto add_option = [&](std::string name, const std::string& value, const char* help) {
    std::vector<std::string>& settings = options_[name];
    std::ranges::replace(name, '_', '-');
    command.add_option("--" + name, settings, help)
        ->type_name("[FILE=]" + value)
        ->allow_extra_args(false)
        ->group("Reading options (without FILE=, for the edges unless stated)");
  };
  add_option("separator", "MARK",
             "The mark between fields: comma, tab, semicolon, spaces or the character itself. "
             "Inferred by default.");
  add_option("header", "yes|no", "Whether the first row names the columns. Inferred by default.");
  add_option("skip_rows", "N",
             "The number of lines before the header or the first row. Inferred by default.");
  add_option("comment", "MARK", "The mark that starts a comment, or none. By default #, % or //.");
  add_option("quotes", "yes|no",
             "With no, double quotes are part of the text. With yes, a quoted field may span "
             "lines, even between tabs or spaces.");
  add_option("decimal", "MARK", "The decimal mark: a full stop (.) or a comma (,).");
  add_option("columns", "NAMES",
             "A name for each column, as in src,dst,weight or id,feat*100,label. Columns of one "
             "name make a matrix, - leaves a column out, and NAME:text reads one as categories.");
  add_option("member", "NAME", "The array to read from a .npz file that holds several.");
  add_option("features", "NAMES",
             "The columns to store, or none: label,x:age+income makes the features label and x, "
             "and emb_* is all that start with emb_. By default, every column with no other role.");
  add_option("fill", "COLUMN:VALUE",
             "The value that replaces a missing one in a column or feature. Without FILE=, for "
             "every file.");
  add_option("missing", "TEXT",
             "A further text or number that stands for a missing value, as in --missing=-999. "
             "Without FILE=, for every file.");
  add_option("time_format", "COLUMN:FORMAT",
             "Read a column as times in a strptime format, as in day:%d/%m/%Y. Without FILE=, for "
             "every file.");
  add_option("time_unit", "COLUMN:UNIT",
             "Read a column's numbers as times since 1970, in D, s, ms, us or ns. Without FILE=, "
             "for every file.");
  add_option("dangling", "drop",
             "Leave out rows with an ID that is missing or belongs to no node. By default they are "
             "an error.");
  add_option("repeated", "drop",
             "Leave out edges that equal an earlier one, or all but the first row of each node.");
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
  // Finds the `=` of FILE=VALUE. The path may contain one too, and the value may be just `=`.
  const auto equals_in = [](const std::string& setting) {
    return setting.size() < 2 ? setting.npos : setting.rfind('=', setting.size() - 2);
  };
  for (const auto& [name, settings] : options_) {
    for (const std::string& setting : settings) {
      if (equals_in(setting) != setting.npos) continue;
      if (all.empty()) refuse("{} applies to none of the input files", quote(setting));
      // An option of the form COLUMN:VALUE applies to every file that has the column.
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
      if (!found) refuse("{} applies to none of the input files", quote(setting));
    }
  }
}

}  // namespace graphfeed
