#include "graphfeed/partitioner/readers/graph_files.h"

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

IdKind parse_id_kind(const std::string& name) {
  if (name == "integer") return IdKind::kInteger;
  if (name == "string") return IdKind::kString;
  refuse("the kind of ID is {} (valid: integer, string)", quote(name));
}

void list_mentioned_types(GraphFiles& files) {
  for (const EdgeFiles& edges : files.relations) {
    for (const std::string& type : {edges.name.source, edges.name.destination}) {
      if (std::ranges::count(files.node_types, type, &NodeFiles::name) == 0)
        files.node_types.push_back({type});
    }
  }
}

NodeFiles stored_nodes(const NodeTypeSchema& stored) {
  // Nodes that came with both integer IDs and strings are identified by the integers.
  return {.name = stored.name,
          .id_kind = stored.string_ids && !stored.own_ids ? IdKind::kString : IdKind::kInteger,
          .is_stored = true};
}

void read_as_changes(GraphFiles& files, const PartitionBook& stored) {
  const Schema& schema = stored.schema();
  files.typed = schema.typed;
  files.stored = &stored;
  list_mentioned_types(files);
  for (NodeFiles& nodes : files.node_types) {
    nodes.is_stored = true;
    if (!nodes.id_kind)
      nodes.id_kind = stored_nodes(schema.node_types[schema.find_node_type(nodes.name)]).id_kind;
  }
}

bool describes_graph(const std::string& path) {
  const std::string lower = lower_case(path);
  return lower.ends_with(".yaml") || lower.ends_with(".yml") || is_ogb_folder(path);
}

GraphFiles list_described_graph(const std::string& path, bool any_path, Workspace& workspace) {
  return is_ogb_folder(path) ? list_ogb_folder(path, workspace) : read_graph_yaml(path, any_path);
}

}  // namespace graphfeed
