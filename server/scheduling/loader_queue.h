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

// A trainer that holds this many batches copies further ones out of the ring.
inline constexpr uint32_t kMaxHeldSlots = 4;

// How many samplers may crash or time out on a batch before it fails. A timeout counts twice, as it
// takes so long.
inline constexpr uint32_t kRetryLimit = 6;

// One loader's ring, and what each slot is doing. Used only on the event loop.
//
//   free -> queued -> building -> built -> lent or streaming -> free
//
// Slots are queued in step order before any sampler sees them. There are enough for the prefetch
// depth plus all that the trainer may hold, so samplers and the trainer never wait for each other's
// slots.
//
// A batch that fails for lack of memory is marked `starved`. It is retried once, when it is pulled,
// and other loaders free memory for it. A prefetched batch that fails because a server is
// unreachable is `parked`. It is retried when it is pulled, by which time the server may be back.
class LoaderQueue : public std::enable_shared_from_this<LoaderQueue> {
 public:
  struct Setup {
    std::shared_ptr<ServedVersion> version;
    std::string label;              // For errors, such as `loader "train"`.
    std::optional<uint64_t> steps;  // Empty if the loader takes requests.
    uint32_t prefetch = 0;
    v1::SamplerCommand::AddLoader introduction;
    UniqueFd ring_file;
    std::shared_ptr<const void> cache_need;
    std::shared_ptr<const UniqueFd> view_file;  // Empty for the edges as they are stored.
    std::shared_ptr<MemoryBudget::Claim> seed_memory;
    std::string client_id;
    v1::StatusReply::Loader identity;  // Its name, job and rank.
    // Holds this rank's options, for comparison with the other ranks'.
    std::shared_ptr<void> claim;
    UniqueFd preview_file;  // Empty if the loader does not look ahead.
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
  // Fails the loader for good: any waiting pull and all later ones get the error.
  void fail(const Error& error);
  // For a temporary error: a waiting pull gets it, and nothing is built until the next pull.
  void rest(const Error& error);

  bool has_work() const;
  // Describes the next piece of work to FairShare.
  FairShare::Offer offer() const;
  void note_turn(uint64_t turn) { last_turn_ = turn; }
  // Whether work that has been started is still needed.
  bool wants(uint32_t slot, bool is_preview) const;
  // Starts a batch, or a preview of a later one. `cache` may be null. `tickets` counts all of the
  // server's previews.
  v1::SamplerCommand::Build start_work(const LookAheadCache* cache, uint32_t& tickets);
  // Null if the loader does not look ahead. For a preview, call its grow() and finish().
  PreviewQueue* previews() { return previews_ ? &*previews_ : nullptr; }
  // Raises the slot's reservation to at least `needed_bytes`, and returns it. Throws if it cannot.
  uint64_t grow(uint32_t slot, uint64_t needed_bytes);
  void finish_work(uint32_t index, const v1::SamplerReport& report);

  // The slot's sampler has died. Queues the batch again, or fails it at kRetryLimit.
  void lose_work(uint32_t index, const Error& cause, uint32_t failures);
  // Like lose_work(), for a sampler that died while adding the loader. Several may be adding it at
  // once, and their deaths count as one. So `failures` is a total, which includes the failures that
  // the loader had when the sampler began.
  void lose_introduction(const Error& cause, uint32_t failures);
  uint32_t failures() const { return failures_; }
  void note_acknowledged() { failures_ = 0; }

  v1::StatusReply::Loader status() const;

  // Whether a pull is waiting for a batch that lacked memory.
  bool is_starving() const;
  void shrink_free_slots();
  // Frees the memory of batches that have not been pulled yet. They are built again later.
  void drop_prefetched();
  // Between drop_prefetched() and this call, the loader must not take that memory back.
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
    std::optional<uint32_t> preview;  // The preview slot from which the batch is being built.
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
  // Whether the loader looks ahead, and the slot's batch is neither a peek nor a retry.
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
  // The prefetch queue: slots of consecutive steps, into the next epoch, or of requests in order.
  std::deque<uint32_t> ahead_;
  Position after_ahead_;
  std::deque<v1::BatchRequest> waiting_;  // Requests that do not fit in `ahead_` yet.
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
