#pragma once

#include <unistd.h>

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "graphfeed/common/os/fork_guard.h"
#include "graphfeed/common/os/message_socket.h"
#include "graphfeed/trainer_client/loader/batch_memory.h"

namespace graphfeed::client {

// A buffer for rows of a feature or a table, on their way to or from the server.
class RowBuffer {
 public:
  explicit RowBuffer(BatchMemory memory) : memory_(std::move(memory)) {}

  std::span<std::byte> bytes() const { return memory_.bytes; }
  // The server's name for the buffer. Empty unless the server has it mapped.
  std::string lent_as() const;

  // Between hand_over() and take_back(), the server may use the buffer at any time. So if a call
  // ends without an answer, the buffer is never reused.
  void hand_over() { ++open_calls_; }
  void take_back() { --open_calls_; }

  // Call it when the rows are given to the user, for whom they must behave as private memory, even
  // across a fork.
  void deliver() {
    if (fork_guard_) fork_guard_->watch();
  }

 private:
  friend class RowBuffers;

  BatchMemory memory_;
  std::string name_;
  MessageSocket loan_;
  int open_calls_ = 0;
  std::unique_ptr<ForkGuard> fork_guard_;  // Null for private memory.
};

// A pool of RowBuffers. Large ones are shared with a server on this host, so that rows need not
// pass through gRPC. Thread-safe.
class RowBuffers : public std::enable_shared_from_this<RowBuffers> {
 public:
  // Sets the socket through which buffers are shared, from the server's latest reply.
  void set_socket(const std::string& name);

  // Returns a buffer of at least `size` bytes. It may block briefly while the server maps the
  // buffer.
  std::shared_ptr<RowBuffer> take(uint64_t size);

 private:
  std::unique_ptr<RowBuffer> take_lent(uint64_t size);
  void give_back(std::unique_ptr<RowBuffer> buffer);

  const std::shared_ptr<BufferPool> unshared_ = std::make_shared<BufferPool>();
  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::string socket_;
  std::list<std::unique_ptr<RowBuffer>> spare_;  // The smallest first.
  size_t in_use_ = 0;
};

}  // namespace graphfeed::client
