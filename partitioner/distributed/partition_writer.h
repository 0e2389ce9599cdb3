#pragma once

#include <array>
#include <map>

#include "graphfeed/partitioner/distributed/partition_edges.h"

namespace graphfeed::distributed {

// A task's side of distributed partitioning. It takes one partition's rows in pieces, in any order,
// keeps them in scratch files, and then writes the partition. The same rows always give the same
// bytes.
class PartitionWriter {
 public:
  // The plan must have `node_starts`. `index_of` maps type and node rank to an index, and the
  // memory that it points to must outlive this object.
  PartitionWriter(FolderPlan plan, uint32_t part,
                  const std::vector<std::span<const NodeIndex>>& index_of, Workspace& workspace);

  // Feature rows are passed as raw bytes.
  void add_node_rows(uint32_t type, uint32_t feature, const Array& indexes, const Array& rows);
  // `columns` are the listed nodes' ranks, the neighbours' ranks, the edge IDs and, for in-edges,
  // each feature. The IDs must ascend, and their range must not overlap another piece's.
  void add_edges(Adjacency adjacency, const std::vector<Array>& columns);

  // Under a local path, the partition's folder is always named part0. Under a URL, it gets its
  // final name.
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

  // Columns that are consumed together share a file, which is deleted with its last piece.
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
