#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/schema.h"
#include "graphfeed/partitioner/dgl/id_ranges.h"

namespace graphfeed::dgl {

// The files that hold the nodes' rows, or the edges'. The paths are ready to open.
struct RowFiles {
  std::vector<std::string> features;      // Per partition.
  std::vector<std::string> original_ids;  // Per partition. They need not exist.
  std::string mapping;                    // GraphStorm's original IDs. It need not exist.
};

// One partition's graph files. At least one is set.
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
  // Every file that an import may read, except the maps of raw IDs, which are optional.
  std::vector<std::string> files() const;
  // Throws if a symbolic link leads `file` out of the JSON's folder, unless `any_path` is set.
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

// Reads and validates the JSON file, and opens no other. Unless `any_path` is set, it throws if a
// symbolic link leads out of the JSON's folder.
PartConfig read_part_config(const std::string& path, bool any_path = false);

// Whether a path is meant as DGL's JSON. A graph.json may be either DGL's or Graphfeed's.
bool is_part_config(const std::string& path);

}  // namespace graphfeed::dgl
