#include "graphfeed/trainer_client/row_buffers.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/shm/shared_memory.h"

namespace graphfeed::client {
namespace {

// Smaller transfers are as fast through gRPC.
constexpr uint64_t kSmallestLoan = 128 * kKiB;
// Each shared buffer takes a descriptor in both processes. Beyond this many, buffers are private.
constexpr size_t kMostLoans = 24;
// Larger buffers come from reading a whole table, which is seldom repeated, so they are not kept.
constexpr uint64_t kMostSpareBytes = 1024 * kMiB;
// A kept result holds its whole buffer, so a spare is reused only if it is at most this many times
// too large.
constexpr uint64_t kMostWaste = 4;
constexpr std::chrono::seconds kLendingTimeout{2};

}  // namespace

// The server sends nothing more, so a readable socket is a closed one.
std::string RowBuffer::lent_as() const {
  return name_.empty() || loan_.wait_readable({}) ? "" : name_;
}

void RowBuffers::set_socket(const std::string& name) {
  const std::lock_guard lock(mutex_);
  socket_ = name;
}

std::shared_ptr<RowBuffer> RowBuffers::take(uint64_t size) {
  std::unique_ptr<RowBuffer> lent = size < kSmallestLoan ? nullptr : take_lent(size);
  if (!lent) return std::make_shared<RowBuffer>(unshared_->take(size));
  const std::lock_guard lock(mutex_);
  ++in_use_;
  return {lent.release(), [pool = weak_from_this()](RowBuffer* buffer) {
            std::unique_ptr<RowBuffer> owned(buffer);
            if (const auto self = pool.lock()) self->give_back(std::move(owned));
          }};
}

std::unique_ptr<RowBuffer> RowBuffers::take_lent(uint64_t size) {
  std::unique_lock lock(mutex_);
  spare_.remove_if([](const auto& buffer) { return buffer->lent_as().empty(); });
  const auto fit = std::ranges::find_if(
      spare_, [&](const auto& buffer) { return buffer->bytes().size() >= size; });
  const uint64_t room = round_up(size + size / 8, kHugePage);
  if (fit != spare_.end() && (*fit)->bytes().size() <= kMostWaste * room) {
    std::unique_ptr<RowBuffer> buffer = std::move(*fit);
    spare_.erase(fit);
    return buffer;
  }
  // The new buffer replaces one that has proved too small.
  if (fit != spare_.begin()) spare_.erase(std::prev(fit));
  if (in_use_ + spare_.size() >= kMostLoans) return nullptr;
  std::optional<MessageSocket> socket = MessageSocket::connect(socket_);
  lock.unlock();
  if (!socket || !socket->peer_is_same_user()) return nullptr;

  const UniqueFd file = create_shared_memory("graphfeed-rows", room);
  const Mapping memory = Mapping::shared(file, 0, room);
  reserve_pages(file, memory.data(), 0, room);
  if (!socket->send("rows", file) || !socket->wait_readable(kLendingTimeout)) return nullptr;
  const auto answer = socket->receive();
  if (!answer) return nullptr;
  auto buffer = std::make_unique<RowBuffer>(BatchMemory{memory.bytes(), memory.owner()});
  buffer->name_ = answer->bytes;
  buffer->loan_ = std::move(*socket);
  buffer->fork_guard_ = std::make_unique<ForkGuard>(memory.bytes(), file);
  return buffer;
}

void RowBuffers::give_back(std::unique_ptr<RowBuffer> buffer) {
  // In a fork, the mutex may be held by a thread that is not there.
  if (getpid() != process_) return;
  const bool is_shared = buffer->fork_guard_->release();
  const std::lock_guard lock(mutex_);
  --in_use_;
  if (buffer->open_calls_ > 0 || !is_shared) return;
  const uint64_t size = buffer->bytes().size();
  spare_.insert(std::ranges::find_if(
                    spare_, [&](const auto& other) { return other->bytes().size() >= size; }),
                std::move(buffer));
  uint64_t total = 0;
  spare_.remove_if(
      [&](const auto& each) { return (total += each->bytes().size()) > kMostSpareBytes; });
}

}  // namespace graphfeed::client
