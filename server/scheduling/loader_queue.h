#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/proto/control.pb.h"
#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/server/scheduling/fair_share.h"
#include "graphfeed/server/scheduling/preview_queue.h"
#include "graphfeed/server/status/delivery_meter.h"
#include "graphfeed/shm/ring.h"

namespace graphfeed {

struct ServedVersion;

// With this many batches alive, a trainer copies further ones out of the ring.
inline constexpr uint32_t kMaxHeldSlots = 4;

// How many samplers may crash or time out on a batch before it fails. A timeout counts twice, as it
// takes so long.
inline constexpr uint32_t kRetryLimit = 6;

// One loader's ring, and what each slot is doing. Used only on the event loop.
//
//   free -> queued -> building -> built -> lent or streaming -> free
//
// Slots are queued in step order before any sampler sees them, and there are always enough for the
// prefetch depth plus all that the trainer may hold, so neither side ever waits for the other's.
// A batch that finds no memory is starved: once it is pulled, it gets one more try, for which
// others make room. One that finds no server before it is pulled is parked till then, by when the
// server may be back.
class LoaderQueue : public std::enable_shared_from_this<LoaderQueue> {
 public:
  struct Setup {
    std::shared_ptr<ServedVersion> version;
    std::string label;              // For errors, such as `loader "train"`.
    std::optional<uint64_t> steps;  // Empty if it takes requests.
    uint32_t prefetch = 0;
    v1::SamplerCommand::AddLoader introduction;
    UniqueFd ring_file;
    std::shared_ptr<const void> cache_need;
    std::shared_ptr<const UniqueFd> view_file;  // Empty for the edges as they are stored.
    std::shared_ptr<MemoryBudget::Claim> seed_memory;
    std::string client_id;
    v1::StatusReply::Loader identity;  // Its name, job and rank.
    std::shared_ptr<void>
        claim;              // Holds this rank's options, for comparison with the other ranks'.
    UniqueFd preview_file;  // Empty if it does not look ahead.
    RingGeometry preview_ring;
    uint32_t samplers = 1;
    std::function<uint64_t()> advise_feature_memory;
    std::shared_ptr<FairShare::Job> job;
  };

  // Runs a function on the event loop, from any thread, and then gives samplers any new work.
  using Defer = std::function<void(std::function<void()>)>;

  static uint32_t slots_needed(uint32_t prefetch);

  LoaderQueue(Setup setup, MemoryBudget& budget, DeliveryMeter& server_meter, Defer defer);
  ~LoaderQueue();

  const Setup& setup() const { return setup_; }
  const std::string& job_name() const { return memory_.job(); }

  void pull(const v1::PullBatchRequest& request, std::shared_ptr<rpc::Responder> responder);
  // This and every later pull get the error, and nothing more is built.
  void fail(const Error& error);
  // For what may pass: a waiting pull gets the error, and nothing is built until the next one.
  void rest(const Error& error);

  bool has_work() const;
  // Of that work.
  FairShare::Offer offer() const;
  void note_turn(uint64_t turn) { last_turn_ = turn; }
  // Whether work that has been started is still of any use.
  bool wants(uint32_t slot, bool is_preview) const;
  // A batch, or a preview of a later one. `cache` may be null, and `tickets` counts all previews.
  v1::SamplerCommand::Build start_work(const LookAheadCache* cache, uint32_t& tickets);
  // Null if it does not look ahead. Work on a preview is grown and finished there.
  PreviewQueue* previews() { return previews_ ? &*previews_ : nullptr; }
  // Returns how much of the slot is now the sampler's to reserve, or throws.
  uint64_t grow(uint32_t slot, uint64_t needed_bytes);
  void finish_work(uint32_t index, const v1::SamplerReport& report);

  // The sampler with this work is dead, so the work is given out again, or in the end fails.
  void lose_work(uint32_t index, const Error& cause, uint32_t failures);
  // Likewise for a sampler that was taking on the loader. Many may be at once, and their deaths
  // count as one, so `failures` includes those that the loader had when the sampler began.
  void lose_introduction(const Error& cause, uint32_t failures);
  uint32_t failures() const { return failures_; }
  void note_acknowledged() { failures_ = 0; }

  v1::StatusReply::Loader status() const;

  // Whether a pull is waiting for a starved batch.
  bool is_starving() const;
  void shrink_free_slots();
  // Gives back the memory of batches that nobody has asked for yet. They are built again later.
  void drop_prefetched();
  // From then until this, it must not take that memory again.
  void end_giving_way() { has_given_way_ = false; }
  bool has_given_way() const { return has_given_way_; }

 private:
  struct Position {
    uint64_t epoch = 0;
    uint64_t step = 0;
    uint64_t number = 0;  // Of a request.
    bool operator==(const Position&) const = default;
  };
  enum class State { kFree, kQueued, kBuilding, kAbandoned, kBuilt, kLent, kStreaming };
  struct Slot {
    State state = State::kFree;
    Position position;
    uint64_t reserved_bytes = 0;
    uint64_t generation = 0;
    uint64_t size = 0;
    v1::BatchCost cost;
    bool starved = false;
    bool parked = false;
    uint32_t failures = 0;
    std::optional<Error> error;
    std::optional<v1::BatchRequest> request;
    bool was_started = false;
    std::optional<uint32_t> preview;  // While it is being built from one.
  };
  struct Pull {
    Position position;
    bool stream = false;
    bool peek = false;
    std::shared_ptr<rpc::Responder> responder;
    std::chrono::steady_clock::time_point arrival = std::chrono::steady_clock::now();
    bool waited = false;
  };

  void check_pull(const v1::PullBatchRequest& request) const;
  void check_requests(const v1::PullBatchRequest& pull) const;
  void end_pull(const Error& error);
  void advance();
  void fill_queue();
  std::optional<uint32_t> queue(Position position);
  std::optional<uint32_t> awaited() const;
  std::optional<uint32_t> next_queued() const;
  // Whether it is the next batch of the loader's schedule, and neither a peek nor a second try.
  bool is_in_turn(uint32_t slot) const;
  void release_preview(Slot& slot);
  void abandon(uint32_t slot);
  void shrink(uint32_t slot);
  void deliver(uint32_t index, const Pull& pull);

  Setup setup_;
  MemoryBudget::Claim memory_;
  DeliveryMeter& server_meter_;
  DeliveryMeter meter_;
  Defer defer_;
  Ring ring_;
  std::vector<Slot> slots_;
  std::optional<PreviewQueue> previews_;
  // Consecutive steps, running on into the next epoch, or requests in their order.
  std::deque<uint32_t> ahead_;
  Position after_ahead_;
  std::deque<v1::BatchRequest> waiting_;  // For a place among those.
  uint64_t last_request_ = 0;
  std::optional<uint32_t> peeked_;
  std::optional<Pull> pull_;
  uint64_t last_sequence_ = 0;
  Position last_position_;
  uint64_t last_turn_ = 0;
  uint32_t failures_ = 0;
  bool resting_ = false;
  bool has_given_way_ = false;
  std::optional<Error> failure_;
};

}  // namespace graphfeed
