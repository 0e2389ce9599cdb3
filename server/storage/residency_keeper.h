#pragma once

#include <mutex>
#include <thread>

#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/sampler/rows/disk/residency_plan.h"
#include "graphfeed/sampler/rows/row_store.h"
#include "graphfeed/server/storage/memory_division.h"

namespace graphfeed {

// Decides which of the held rows stay in memory, from how much memory there is and which rows are
// being read, and loads them on its own thread. The rows are in the page cache, so all of a host's
// processes share them, and the kernel can evict them. Thread-safe.
class ResidencyKeeper {
 public:
  // Without a budget, it follows the available memory. `servers` servers share either one evenly.
  ResidencyKeeper(RowStore& store, std::optional<uint64_t> budget, uint32_t servers);

  // The shared memory that tells samplers which rows are resident.
  const UniqueFd& file() const { return file_; }
  const HeldBytes& held() const { return held_; }
  uint32_t servers() const { return servers_; }
  // Both are this server's share. If no budget was given, the second follows the available memory.
  std::optional<uint64_t> given_budget() const { return budget_; }
  uint64_t feature_memory() const { return feature_memory_; }
  // The total for all servers, as the user would give it. Zero while all features are in memory.
  uint64_t advised_feature_memory() const { return advised_ * servers_; }
  v1::StatusReply::Storage status() const;

 private:
  struct TieredColumn {
    ColumnId id;
    Residency::OfColumn* shared;
    ColumnNeeds counted;
    uint32_t target = 0;  // The share of the column that should be resident.
  };

  void run(const std::stop_token& stop);
  void look_at_memory();
  void take_counts();
  void aim(const std::vector<TieredColumn*>& columns, uint64_t bytes) const;
  void plan();
  // Returns whether there is more to do.
  bool load_some();

  const PartitionBook& book_;
  const RowStore& store_;
  const uint32_t servers_;
  const bool is_folder_in_memory_;
  const std::optional<uint64_t> budget_;
  const HeldBytes held_;
  const std::string disk_method_;
  const UniqueFd file_;
  const Residency residency_;
  std::atomic<uint64_t> feature_memory_ = 0;
  std::atomic<uint64_t> advised_ = 0;

  // Only `thread_` uses the rest.
  MemoryDivision division_;
  std::vector<TieredColumn> columns_;
  std::vector<std::span<const std::byte>> unloaded_topology_;
  std::jthread thread_;
};

}  // namespace graphfeed
