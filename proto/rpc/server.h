#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/proto/rpc/access.h"
#include "graphfeed/proto/rpc/address.h"
#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/proto/rpc/method.h"

namespace graphfeed::rpc {

// The server's end of one call. Thread-safe. Only the first answer is sent, and answers to a
// cancelled call are dropped.
class Responder {
 public:
  virtual ~Responder() = default;

  // Returns the payload that follows the request, without copying it. It blocks, so a handler must
  // call it from another thread, and before any answer. Throws unless the payload has exactly
  // `bytes`.
  virtual std::vector<Chunk> receive(uint64_t bytes) = 0;

  // Sends the head and the payload, and ends the call. `payload` is called on gRPC's threads.
  virtual void reply(std::string head, PayloadSource payload = {}) = 0;
  // Like reply(), for a payload that may block. `payload` is called on this thread, one chunk ahead
  // of the sending. Returns when the call has ended.
  virtual void stream(std::string head, const PayloadSource& payload) = 0;
  virtual void fail(const Error& error) = 0;
  // Sends the head and leaves the call open. `on_end` runs once the caller has ended it or is gone,
  // which may be at once.
  virtual void hold(std::string head, std::function<void()> on_end) = 0;
  // Whether the caller has cancelled the call, or is gone.
  virtual bool abandoned() = 0;
  // The job that the caller named, which is charged for the call.
  virtual std::string callers_job() const { return {}; }
};

// Runs on a gRPC thread, so it must not block. An exception becomes the call's status.
using Handler = std::function<void(std::string request, std::shared_ptr<Responder> responder)>;
using Handlers = std::map<std::string, Handler>;  // By the method's path.

// `action` takes the parsed request and the responder.
template <typename Request, typename Reply, typename Action>
void serve(Handlers& handlers, Method<Request, Reply> method, Action action) {
  handlers[method.path] = [action = std::move(action)](
                              const std::string& bytes,
                              const std::shared_ptr<Responder>& responder) {
    action(parse<Request>(bytes), responder);
  };
}

// Serves `handlers` until destroyed. Destruction cancels the calls in flight.
class Server {
 public:
  // `aliases` are further addresses to listen on.
  Server(const Address& address, const std::vector<Address>& aliases, const Access& access,
         Handlers handlers);
  ~Server();

  // With the port that the kernel chose, if port 0 was asked for.
  const Address& address() const { return address_; }

 private:
  struct State;
  Address address_;
  std::unique_ptr<State> state_;
};

}  // namespace graphfeed::rpc
