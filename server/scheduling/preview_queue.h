#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "graphfeed/common/memory_budget.h"
#include "graphfeed/proto/control.pb.h"
#include "graphfeed/sampler/rows/cache/look_ahead_cache.h"
#include "graphfeed/shm/ring.h"

namespace graphfeed {

// A loader's previews: batches that are sampled ahead, without their rows, so that the look-ahead
// cache knows which rows to keep. Previews have their own ring. Used only on the event loop.
//
//   free -> sampling -> ready -> in use -> free
//                    -> failed, or abandoned until its sampler lets go -> free
//
// A preview is optional: a batch without one is sampled when it is built. So a preview that fails,
// or lacks memory, is dropped. Each batch that is built allows two more previews, so the queue
// fills without delaying the first batches, and an idle loader makes none.
class PreviewQueue {
 public:
  using Build = v1::SamplerCommand::Build;

  struct Position {
    uint64_t epoch = 0;
    uint64_t step = 0;
    bool operator==(const Position&) const = default;
  };

  // `slot_stride` is that of the loader's main ring.
  static RingGeometry geometry_for(uint64_t slot_stride, uint32_t samplers);

  // `steps` is the length of an epoch.
  PreviewQueue(UniqueFd file, const RingGeometry& geometry, uint32_t samplers, uint64_t steps,
               MemoryBudget::Claim& memory);
  PreviewQueue(const PreviewQueue&) = delete;
  PreviewQueue& operator=(const PreviewQueue&) = delete;
  ~PreviewQueue();

  const UniqueFd& file() const { return file_; }
  const RingGeometry& geometry() const { return ring_.geometry(); }
  uint64_t reserved_bytes() const;

  // Whether the preview of the batch `next` is being sampled, so that the batch should wait.
  bool is_sampling(Position next) const;
  // Starts a preview, if one should be made before the batch `next` is built.
  std::optional<Build> start_before(Position next, uint32_t& tickets);
  // Gives the batch its preview, if it has one, until release().
  void assign(Build& batch, const LookAheadCache& cache, uint32_t tickets);
  void release(uint32_t slot);

  // Like LoaderQueue::grow().
  uint64_t grow(uint32_t slot, uint64_t needed_bytes);
  // `report` is null if the sampler has died.
  void finish(uint32_t index, const v1::SamplerReport* report);
  // Drops all previews, and frees the memory of those that no sampler is using.
  void drop();

 private:
  enum class State { kFree, kSampling, kAbandoned, kReady, kFailed, kInUse };
  struct Slot {
    State state = State::kFree;
    uint64_t reserved_bytes = 0;
    Position position;
    uint32_t ticket = 0;
    v1::BatchCost cost;
  };

  Position after(Position position) const;
  void pace(const LookAheadCache& cache);
  void abandon_all();
  void shrink(uint32_t slot);

  const UniqueFd file_;
  const Ring ring_;
  const uint32_t least_depth_;  // With fewer, samplers would wait for each other's previews.
  const uint64_t steps_;
  MemoryBudget::Claim& memory_;
  std::vector<Slot> slots_;
  std::deque<uint32_t> ahead_;  // Consecutive steps, from `expected_` or the one after it.
  Position expected_;           // The next to be built.
  uint32_t credits_ = 0;
  uint32_t depth_ = 1;
  uint64_t preview_bytes_ = 0;
  std::optional<uint64_t> written_;  // The cache's written(), when the last batch was begun.
  double written_per_batch_ = 0;
};

}  // namespace graphfeed
