#pragma once

#include <atomic>

#include "graphfeed/common/interrupt.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/server/event_loop.h"
#include "graphfeed/server/services/partition_service.h"

namespace graphfeed {

// A call that has a thread to itself.
struct BlockingCall {
  std::shared_ptr<rpc::Responder> responder;
  // Throws once the caller is gone.
  InterruptCheck check = [responder = responder] {
    if (responder->abandoned()) refuse("the caller is gone");
  };
};

// Calls on tables wait for each other, across ranks and servers, so in a pool of fixed size they
// could deadlock. Each gets a thread instead, which costs far less than the call does.
class BlockingCalls {
 public:
  BlockingCalls(EventLoop& loop, const PartitionBook& book, std::string address)
      : loop_(loop), book_(book), address_(std::move(address)) {}

  // `action` takes the request and the BlockingCall. An exception becomes the call's status.
  template <typename Request, typename Reply, typename Action>
  void serve(rpc::Handlers& handlers, rpc::Method<Request, Reply> method, Action action) {
    rpc::serve(handlers, method,
               [this, action](Request parsed, std::shared_ptr<rpc::Responder> responder) {
                 const auto request = std::make_shared<const Request>(std::move(parsed));
                 if constexpr (requires { request->attendance(); }) {
                   check_callers_partitioning(book_, address_,
                                              request->attendance().partitioning_id());
                 } else {
                   check_callers_partitioning(book_, address_, request->partitioning_id());
                 }
                 const BlockingCall call{std::move(responder)};
                 run([=] { action(*request, call); },
                     [call](const Error& error) { call.responder->fail(error); });
               });
  }

  // Going by way of the loop holds the task back until the server knows its peers.
  void run(std::function<void()> task, std::function<void(const Error&)> on_error);

 private:
  EventLoop& loop_;
  const PartitionBook& book_;
  const std::string address_;
  std::atomic<uint32_t> threads_ = 0;
};

}  // namespace graphfeed
