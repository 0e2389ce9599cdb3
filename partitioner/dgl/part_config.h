#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/partitioner/dgl/id_ranges.h"

namespace graphfeed::dgl {

// Where one kind of rows, the nodes' or the edges', is kept. The paths are ready to open.
struct RowFiles {
  std::vector<std::string> features;      // Per partition.
  std::vector<std::string> original_ids;  // Per partition. They need not exist.
  std::string mapping;                    // GraphStorm's original IDs. It need not exist.
};

// At least one is given.
struct StructureFiles {
  std::optional<std::string> graph;
  std::optional<std::string> graphbolt;
};

struct RelationEnds {
  uint32_t source_type;
  uint32_t destination_type;
};

// The JSON file that describes a graph partitioned by DGL.
struct PartConfig {
  uint32_t parts() const { return structure.size(); }
  bool typed() const;
  RelationName relation_name(uint32_t relation) const;
  // Every file that an import may read, but for the raw IDs, which it can do without.
  std::vector<std::string> files() const;
  // Throws if a link leads the file out of the JSON's folder, and that is not allowed.
  void check_within(const std::string& file) const;

  std::string path;
  IdRanges nodes;
  IdRanges edges;
  std::vector<RelationEnds> ends;
  std::vector<StructureFiles> structure;  // Per partition.
  RowFiles node_files;
  RowFiles edge_files;
  bool any_path = false;
};

// Checks all that the file itself can show, and opens no other. Unless `any_path`, no link may lead
// out of its folder.
PartConfig read_part_config(const std::string& path, bool any_path = false);

// Whether a path is meant as DGL's JSON. A graph.json may be either DGL's or Graphfeed's.
bool is_part_config(const std::string& path);

}  // namespace graphfeed::dgl
