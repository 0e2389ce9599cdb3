#pragma once

#include <memory>

#include "graphfeed/common/os/message_socket.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/server.h"

namespace graphfeed {

// Answers a pull that came over a ring's socket, and so has no payload. Used only on the event
// loop.
class LocalPull final : public rpc::Responder {
 public:
  LocalPull(const std::shared_ptr<const MessageSocket>& trainer, uint64_t sequence)
      : trainer_(trainer) {
    reply_.set_sequence(sequence);
  }

  void reply(std::string head, rpc::PayloadSource) override {
    *reply_.mutable_batch() = parse<v1::PullBatchReply>(head);
    send();
  }
  void fail(const Error& error) override {
    *reply_.mutable_failure() = to_message(error);
    send();
  }
  bool abandoned() override { return trainer_.expired(); }

  std::vector<rpc::Chunk> receive(uint64_t) override { refuse("a pull has no payload"); }
  void stream(std::string, const rpc::PayloadSource&) override { refuse("a pull has no payload"); }
  void hold(std::string, std::function<void()> on_end) override { on_end(); }

 private:
  void send() {
    const auto trainer = std::exchange(trainer_, {}).lock();
    try {
      if (trainer) trainer->send(serialize(reply_));
    } catch (const Error&) {
      // Closing the socket makes the trainer register again, instead of waiting for ever.
      trainer->shut_down();
    }
  }

  std::weak_ptr<const MessageSocket> trainer_;
  v1::LocalPullReply reply_;
};

}  // namespace graphfeed
