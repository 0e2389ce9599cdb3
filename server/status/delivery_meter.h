#pragma once

#include <chrono>
#include <deque>

#include "graphfeed/common/recovery.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/shm/batch_cost.h"

namespace graphfeed {

inline double hit_rate(const v1::StatusReply::Counters& sums) {
  return BatchCost{.remote_rows = sums.remote_rows(),
                   .cached_rows = sums.cached_rows(),
                   .memory_rows = sums.memory_rows(),
                   .disk_rows = sums.disk_rows()}
      .hit_rate();
}

// Counts the batches that have been delivered.
class DeliveryMeter {
 public:
  void count(const v1::PullBatchReply& batch) {
    counters_.set_batches(counters_.batches() + 1);
    counters_.set_bytes(counters_.bytes() + batch.size());
    counters_.set_sample_seconds(counters_.sample_seconds() + batch.cost().sample_seconds());
    counters_.set_gather_seconds(counters_.gather_seconds() + batch.cost().gather_seconds());
    counters_.set_starved_seconds(counters_.starved_seconds() + batch.starved_seconds());
    counters_.set_remote_bytes(counters_.remote_bytes() + batch.cost().remote_bytes());
    counters_.set_remote_rows(counters_.remote_rows() + batch.cost().remote_rows());
    counters_.set_cached_rows(counters_.cached_rows() + batch.cost().cached_rows());
    counters_.set_reused_rows(counters_.reused_rows() + batch.cost().reused_rows());
    counters_.set_memory_rows(counters_.memory_rows() + batch.cost().memory_rows());
    counters_.set_disk_rows(counters_.disk_rows() + batch.cost().disk_rows());
    counters_.set_disk_reads(counters_.disk_reads() + batch.cost().disk_reads());
    counters_.set_disk_bytes(counters_.disk_bytes() + batch.cost().disk_bytes());
    if (recent_.size() == kRecentBatches) recent_.pop_front();
    recent_.push_back(Clock::now());
  }

  const v1::StatusReply::Counters& counters() const { return counters_; }

  // Measured from the oldest recent batch to now, so that the rate falls while nothing is pulled.
  double batches_per_second() const {
    if (recent_.size() < 2) return 0;
    return static_cast<double>(recent_.size() - 1) /
           Seconds(Clock::now() - recent_.front()).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kRecentBatches = 100;

  v1::StatusReply::Counters counters_;
  std::deque<Clock::time_point> recent_;
};

}  // namespace graphfeed
