#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "graphfeed/proto/control.pb.h"
#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/server/event_loop.h"

namespace graphfeed {

// The Hosts service of control.proto, by which a job's hosts find each other and share their
// progress and outcome.
class HostService {
 public:
  using Responder = std::shared_ptr<rpc::Responder>;

  // `drop_all_tables` answers the call, and must not block.
  HostService(EventLoop& loop, std::function<void(const Responder&)> drop_all_tables)
      : loop_(loop), drop_all_tables_(std::move(drop_all_tables)) {}

  // Call it before the event loop runs. Without a card, every call is refused.
  void set_card(const v1::HostCard& card) { card_ = card; }
  rpc::Handlers handlers();

 private:
  // The action runs on the event loop.
  template <typename Request, typename Reply, typename Action>
  void serve(rpc::Handlers& handlers, rpc::Method<Request, Reply> method, Action action);
  void spread_verdict();
  void spread_progress();

  EventLoop& loop_;
  std::function<void(const Responder&)> drop_all_tables_;
  std::optional<v1::HostCard> card_;
  std::optional<std::string> verdict_;
  std::vector<Responder> watchers_;
  std::set<uint32_t> heard_;  // The hosts that have acknowledged the verdict.
  Responder announcer_;
  std::optional<std::string> abort_;
  Responder abort_watcher_;
  v1::HostProgress progress_;
  // Open AwaitProgress calls, each with the progress that its caller knows.
  std::vector<std::pair<v1::HostProgress, Responder>> followers_;
};

}  // namespace graphfeed
