#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfeed/inspector/degrees.h"

namespace graphfeed {

// The mask that picks out the training nodes, in the types that have it.
struct TrainMask {
  // If no name is given, it looks for "train_mask", which need not exist.
  TrainMask(const Schema& schema, const std::optional<std::string>& given);

  // A byte for each of a held partition's nodes; empty if the type has no such mask.
  std::span<const uint8_t> flags(const PartitionBook& book, uint32_t type, uint32_t part) const;

  std::optional<std::string> name;                // Unset if no type has it.
  std::vector<std::optional<uint32_t>> features;  // By type.
};

// One figure for each partition, where it is known.
struct Spread {
  std::vector<std::optional<uint64_t>> values;

  uint64_t known() const;
  uint64_t total() const;
  double mean() const;
  uint32_t largest() const;
  // The largest value divided by the mean. Unset if the total is zero.
  std::optional<double> imbalance() const;
};

// Counts edges by the partitions of their ends. Beyond 64 partitions, consecutive partitions are
// counted together in groups.
struct Traffic {
  uint32_t group_size = 1;
  // By the destination's group, then the source's. A row is empty if none of its group is held.
  std::vector<std::vector<uint64_t>> edges;
};

// The figures from one pass over the partitions that are open.
struct Survey {
  Spread nodes;
  Spread edges;
  Spread bytes;
  Spread training_nodes;
  Spread cut_edges;  // In-edges whose source is in another partition.
  std::optional<double> cut_share;
  double random_cut_share = 0;
  Traffic traffic;
  std::vector<Degrees> degrees;                  // By relation.
  std::vector<uint64_t> nodes_without_in_edges;  // By type.
};

Survey survey_folder(const PartitionBook& book, const TrainMask& mask);

// The size of a partition's arrays. It is estimated if the partition is not on this host.
uint64_t partition_bytes(const PartitionBook& book, uint32_t part);

}  // namespace graphfeed
