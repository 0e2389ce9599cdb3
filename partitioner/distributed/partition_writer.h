#pragma once

#include <array>
#include <map>

#include "graphfeed/partitioner/distributed/partition_edges.h"

namespace graphfeed::distributed {

// A task's side. It takes one partition's rows in pieces, in any order, and keeps them in scratch
// files. The same rows always give the same bytes.
class PartitionWriter {
 public:
  // The plan must have the nodes' starts. `index_of` is by type and rank, and is borrowed.
  PartitionWriter(FolderPlan plan, uint32_t part,
                  const std::vector<std::span<const NodeIndex>>& index_of, Workspace& workspace);

  // Rows of features are bytes.
  void add_node_rows(uint32_t type, uint32_t feature, const Array& indexes, const Array& rows);
  // `columns` are the listed nodes' ranks, the neighbours' ranks, the IDs and, for in-edges, each
  // feature. IDs rise, and no other piece has any between them.
  void add_edges(Adjacency adjacency, const std::vector<Array>& columns);

  // A path gets the folder part0, whatever the partition, and a URL gets the partition's own.
  PartitionReport write(const std::string& destination);

 private:
  struct Kept {
    std::shared_ptr<ScratchFile> file;
    DType dtype;
    uint64_t offset;
  };
  struct KeptPiece {
    int64_t rows;
    std::vector<Kept> columns;
  };
  using Pieces = std::multimap<int64_t, KeptPiece>;  // By their first ID.

  // What is used up at one time shares a file, which goes with the last of its pieces.
  enum Use : uint8_t { kNodeRows, kEdgeEnds, kEdgeRest, kUses };

  Kept keep(const Array& column, Use use);
  static Rows integers(const Pieces& pieces, size_t column);
  Rows feature_rows(const Pieces& pieces, size_t column, const FeatureSchema& given,
                    const FeatureSchema& stored) const;
  void write_edges(FolderDraft& draft, PartitionReport& report);
  void write_node_features(FolderDraft& draft, uint32_t type);

  const FolderPlan plan_;
  const uint32_t part_;
  Workspace& workspace_;
  std::vector<PlacedNodes> types_;
  std::array<std::weak_ptr<ScratchFile>, kUses> files_;
  std::map<std::pair<uint32_t, uint32_t>, Pieces> of_nodes_;  // By type and feature.
  std::map<uint32_t, Pieces> of_edges_;                       // By Adjacency::number().
};

}  // namespace graphfeed::distributed
