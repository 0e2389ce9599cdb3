#pragma once

#include <atomic>

#include "graphfeed/common/interrupt.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/server/event_loop.h"
#include "graphfeed/server/services/guarded_handler.h"

namespace graphfeed {

// A call that has a thread to itself.
struct BlockingCall {
  std::shared_ptr<rpc::Responder> responder;
  std::shared_ptr<const PartitionBook> book;  // Of the version that it names.
  // Throws once the caller is gone.
  InterruptCheck check = [responder = responder] {
    if (responder->abandoned()) refuse("the caller is gone");
  };
};

// Calls on tables wait for each other, across ranks and servers, so in a pool of fixed size they
// could deadlock. Each gets a thread instead, which costs far less than the call does.
class BlockingCalls {
 public:
  explicit BlockingCalls(EventLoop& loop) : loop_(loop) {}

  // `action` takes the request and the BlockingCall. An exception becomes the call's status.
  template <typename Request, typename Reply, typename Action>
  void serve(const VersionedHandlers& handlers, rpc::Method<Request, Reply> method, Action action) {
    handlers.serve(method, Caller::kTrainer,
                   [this, action](const auto& version, Request parsed, const auto& responder) {
                     const auto request = std::make_shared<const Request>(std::move(parsed));
                     const BlockingCall call{responder, {version->opened, &version->book}};
                     run([=] { action(*request, call); },
                         [call](const Error& error) { call.responder->fail(error); });
                   });
  }

  // Going by way of the loop holds the task back until the server knows its peers.
  void run(std::function<void()> task, std::function<void(const Error&)> on_error);

 private:
  EventLoop& loop_;
  std::atomic<uint32_t> threads_ = 0;
};

}  // namespace graphfeed
