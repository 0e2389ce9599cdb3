#include "graphfeed/server/services/served_call.h"

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

// Enough for a gather to use two cores.
constexpr uint64_t kPieceBytes = 8 * kMiB;
constexpr uint64_t kQuickCallBytes = 16 * kMiB;

}  // namespace

ServedCall::ServedCall(VersionStore::Version version, std::shared_ptr<rpc::Responder> responder,
                       MemoryBudget& budget)
    : version_(std::move(version)),
      responder_(std::move(responder)),
      budget_(budget),
      job_(responder_->callers_job()) {}

void ServedCall::check() {
  if (responder_->abandoned()) refuse("the caller is gone");
}

uint64_t ServedCall::allow(uint64_t needed) {
  const std::lock_guard lock(mutex_);
  if (!memory_) memory_.emplace(budget_, job_, MemoryUse::kCalls);
  if (const uint64_t wanted = round_up(needed, kFreeAllowance); wanted > memory_->bytes())
    memory_->grow_reclaiming(wanted - memory_->bytes(), "the call");
  return memory_->bytes();
}

void ServedCall::with_cluster(const std::function<void(const Cluster&)>& action) {
  version_->peers->run([&](const auto& cluster, bool) { action(*cluster); }, while_wanted());
}

// The chunks keep the reservation, since staged gradients stay in them until they are applied.
std::vector<rpc::Chunk> ServedCall::receive(uint64_t bytes) {
  const std::shared_ptr<void> reservation = reserve(bytes);
  std::vector<rpc::Chunk> chunks = responder_->receive(bytes);
  for (rpc::Chunk& chunk : chunks)
    chunk.owner = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<const void>>>(
        reservation, std::move(chunk.owner));
  return chunks;
}

rpc::PayloadSource ServedCall::guarded(rpc::PayloadSource payload) {
  return [this, self = shared_from_this(), payload = std::move(payload)] {
    const WorkScope scope(this);
    rpc::Chunk chunk;
    version_->opened->guard.checked([&] { chunk = payload(); });
    return chunk;
  };
}

void ServedCall::reply(std::string head, rpc::PayloadSource payload) {
  fail_if_lost();
  responder_->reply(std::move(head), payload ? guarded(std::move(payload)) : nullptr);
}

void ServedCall::stream(std::string head, const rpc::PayloadSource& payload) {
  fail_if_lost();
  responder_->stream(std::move(head), guarded(payload));
}

void ServedCall::reply_in_pieces(uint64_t rows, uint64_t row_bytes,
                                 const std::function<std::string()>& head,
                                 const std::function<void(uint64_t, uint64_t, std::byte*)>& fill) {
  check_transfer_size("read", saturating_multiply(rows, row_bytes));
  uint64_t done = 0;
  const auto next_piece = [&] {
    const uint64_t count =
        std::min(rows - done, divide_up(kPieceBytes, std::max<uint64_t>(row_bytes, 1)));
    const std::shared_ptr<void> reservation = reserve(count * row_bytes);
    const Mapping piece = Mapping::anonymous(count * row_bytes).keeping(reservation);
    fill(std::exchange(done, done + count), count, piece.data());
    return rpc::payload_of({piece.bytes()}, piece.owner());
  };
  rpc::PayloadSource piece = next_piece();
  if (done == rows || row_bytes == 0) return reply(head(), std::move(piece));
  stream(head(), [&] {
    if (rpc::Chunk chunk = piece(); !chunk.bytes.empty() || done == rows) return chunk;
    piece = nullptr;
    return (piece = next_piece())();
  });
}

void ServedCall::fail(const Error& error) {
  fail_if_lost();
  responder_->fail(error);
}

void ServedCall::hold(std::string head, std::function<void()> on_end) {
  fail_if_lost();
  responder_->hold(std::move(head), std::move(on_end));
}

// Only a call's first answer is sent, so this error overrides the answer that follows.
void ServedCall::fail_if_lost() {
  try {
    version_->opened->guard.check();
  } catch (const Error& error) {
    responder_->fail(error);
  }
}

VersionStore::Version find_version(VersionStore& versions, const std::string& address,
                                   const std::string& partitioning_id, Caller caller) {
  if (versions.is_ours(partitioning_id) ||
      (partitioning_id.empty() && caller == Caller::kTrainer)) {
    try {
      return versions.find(partitioning_id);
    } catch (const Error& error) {
      throw error.within("the server at " + address);
    }
  }
  if (caller == Caller::kPeer) {
    fail(ErrorCode::kUnavailable,
         "the request is for the partitioning {}, and this server holds {}", quote(partitioning_id),
         quote(versions.latest()->id()));
  }
  fail(ErrorCode::kDamagedData,
       "the server at {} now holds partitions from another run of the partitioner", address);
}

bool CallDispatcher::has_ample_memory() const {
  return setup_.budget.used().total() + kQuickCallBytes <= setup_.budget.limits().total;
}

void CallDispatcher::perform(ServedCall& call, const std::function<void()>& action) {
  const WorkScope scope(&call);
  call.version()->opened->guard.checked(action);
}

void CallDispatcher::offload(const std::shared_ptr<rpc::Responder>& responder,
                             std::function<void()> task) const {
  const auto attempt = [responder](const std::function<void()>& action) {
    try {
      action();
    } catch (const std::exception& exception) {
      if (responder) responder->fail(as_error(exception));
    }
  };
  setup_.loop.post([this, attempt, job = responder ? responder->callers_job() : "",
                    task = std::move(task)]() mutable {
    attempt([&] { setup_.threads.run(job, [attempt, own = std::move(task)] { attempt(own); }); });
  });
}

}  // namespace graphfeed
