#pragma once

#include "graphfeed/cli/file_arguments.h"

namespace graphfeed {

// The flags that give a graph to `partition` or to `append`.
class GraphArguments {
 public:
  void add_to(CLI::App& command);

  // Reads a whole graph, for `partition`.
  GraphInput read(Workspace& workspace) const;
  struct Changes {
    GraphInput added;
    std::optional<Rows> removed;
  };
  // Reads the input of an append. `type` and `relation` are the values of --type and --relation.
  // The files of `removed` are read here too, so that flags such as --header apply to them.
  Changes read_changes(const PartitionBook& book, const std::string& type,
                       const std::string& relation, const std::vector<std::string>& removed,
                       Workspace& workspace) const;

  std::optional<bool> undirected() const { return edge_settings_.undirected; }

 private:
  using Paths = std::vector<std::string>;

  std::optional<std::string> graph() const;
  void refuse_flags_for_files() const;
  GraphInput read_stored(Workspace& workspace) const;
  GraphFiles list_files(Workspace& workspace) const;
  // `stored` is null unless the files are to be appended.
  GraphInput load(GraphFiles files, const PartitionBook* stored, Workspace& workspace) const;

  std::optional<std::string> graph_;
  Paths edges_;
  Paths sources_;
  Paths destinations_;
  Paths nodes_;
  Paths assignment_;
  NodeFiles node_settings_{kUntypedNode};
  EdgeFiles edge_settings_{{kUntypedNode, kUntypedRelation, kUntypedNode}};
  std::optional<std::string> id_column_;
  std::optional<std::string> id_kind_;
  bool any_path_ = false;
  FileArguments files_;
  std::vector<const CLI::Option*> for_files_alone_;
};

}  // namespace graphfeed
