#pragma once

#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/server/versions/version_store.h"

// Calls that read the arrays of the version that their request names.
namespace graphfeed {

// A trainer need not name one. If a peer names another partitioning, it looks for the right server,
// and so finds out which is wrong. For a trainer that is final.
enum class Caller { kTrainer, kPeer };

// `address` is this server's, for errors.
VersionStore::Version find_version(VersionStore& versions, const std::string& address,
                                   const std::string& partitioning_id, Caller caller);

// A responder that holds the version, and that fails in place of any answer once a file of it has
// been lost.
std::shared_ptr<rpc::Responder> guarded(VersionStore::Version version,
                                        std::shared_ptr<rpc::Responder> responder);

class VersionedHandlers {
 public:
  VersionedHandlers(rpc::Handlers& handlers, VersionStore& versions, std::string address)
      : handlers_(handlers), versions_(versions), address_(std::move(address)) {}

  // `action` takes the version, the request and the responder.
  template <typename Request, typename Reply, typename Action>
  void serve(rpc::Method<Request, Reply> method, Caller caller, Action action) const {
    rpc::serve(handlers_, method,
               [&versions = versions_, address = address_, caller, action](
                   Request request, const std::shared_ptr<rpc::Responder>& responder) {
                 const auto version = find_version(versions, address, named_in(request), caller);
                 version->opened->guard.checked(
                     [&] { action(version, std::move(request), guarded(version, responder)); });
               });
  }

 private:
  template <typename Request>
  static const std::string& named_in(const Request& request) {
    if constexpr (requires { request.attendance(); }) {
      return request.attendance().partitioning_id();
    } else {
      return request.partitioning_id();
    }
  }

  rpc::Handlers& handlers_;
  VersionStore& versions_;
  std::string address_;
};

}  // namespace graphfeed
