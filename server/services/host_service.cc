#include "graphfeed/server/services/host_service.h"

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/host_progress.h"
#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed {

template <typename Request, typename Reply, typename Action>
void HostService::serve(rpc::Handlers& handlers, rpc::Method<Request, Reply> method,
                        Action action) {
  rpc::serve(handlers, method, [this, action](const Request& request, const Responder& responder) {
    loop_.post([=, this] {
      if (!card_)
        return responder->fail(
            {ErrorCode::kInvalidArgument, "its server was started by hand, and belongs to no job"});
      action(request, responder);
      spread_progress();
      spread_verdict();
    });
  });
}

void HostService::spread_verdict() {
  if (abort_ && abort_watcher_) abort_watcher_->reply(*abort_);
  if (!verdict_) return;
  for (const Responder& watcher : std::exchange(watchers_, {})) watcher->reply(*verdict_);
  if (heard_.size() + 1 >= card_->host_count()) announcer_->reply({});
}

void HostService::spread_progress() {
  std::erase_if(followers_, [&](const auto& follower) {
    const auto& [known, responder] = follower;
    if (!is_further(progress_, known)) return responder->abandoned();
    responder->reply(serialize(progress_));
    return true;
  });
}

rpc::Handlers HostService::handlers() {
  rpc::Handlers handlers;
  serve(handlers, rpc::kGreetHost,
        [this](const auto&, const Responder& responder) { responder->reply(serialize(*card_)); });
  serve(handlers, rpc::kWatchHost, [this](const auto&, const Responder& responder) {
    std::erase_if(watchers_, [](const Responder& other) { return other->abandoned(); });
    watchers_.push_back(responder);
  });
  serve(handlers, rpc::kAcknowledgeVerdict, [this](const auto& card, const Responder& responder) {
    heard_.insert(card.host_rank());
    responder->reply({});
  });
  serve(handlers, rpc::kAnnounceVerdict, [this](const auto& verdict, const Responder& responder) {
    verdict_ = serialize(verdict);
    announcer_ = responder;
  });
  serve(handlers, rpc::kAwaitAbort,
        [this](const auto&, const Responder& responder) { abort_watcher_ = responder; });
  serve(handlers, rpc::kAbortJob, [this](const auto& request, const Responder& responder) {
    if (request.job() == card_->job()) abort_ = serialize(request.verdict());
    responder->reply({});
  });
  serve(handlers, rpc::kPublishProgress, [this](const auto& progress, const Responder&) {
    if (is_further(progress, progress_)) progress_ = progress;
  });
  serve(handlers, rpc::kAwaitProgress, [this](const auto& known, const Responder& responder) {
    followers_.emplace_back(known, responder);
  });
  serve(handlers, rpc::kDropAllTables,
        [this](const auto&, const Responder& responder) { drop_all_tables_(responder); });
  return handlers;
}

}  // namespace graphfeed
