#include "graphfeed/server/host_service.h"

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/methods.h"

namespace graphfeed {

template <typename Action>
rpc::Handler HostService::on_loop(Action action) {
  return [this, action](const std::string& request, const Responder& responder) {
    loop_.post([=, this] {
      if (!card_)
        return responder->fail(
            {ErrorCode::kInvalidArgument, "its server was started by hand, and belongs to no job"});
      action(request, responder);
      spread_verdict();
    });
  };
}

void HostService::spread_verdict() {
  if (abort_ && abort_watcher_) abort_watcher_->reply(*abort_);
  if (!verdict_) return;
  for (const Responder& watcher : std::exchange(watchers_, {})) watcher->reply(*verdict_);
  if (heard_.size() + 1 >= card_->host_count()) announcer_->reply({});
}

rpc::Handlers HostService::handlers() {
  rpc::Handlers handlers;
  handlers[rpc::kGreetHost] = on_loop([this](const std::string&, const Responder& responder) {
    responder->reply(serialize(*card_));
  });
  handlers[rpc::kWatchHost] = on_loop([this](const std::string&, const Responder& responder) {
    std::erase_if(watchers_, [](const Responder& other) { return other->abandoned(); });
    watchers_.push_back(responder);
  });
  handlers[rpc::kAcknowledgeVerdict] =
      on_loop([this](const std::string& bytes, const Responder& responder) {
        if (v1::HostCard card; card.ParseFromString(bytes)) heard_.insert(card.host_rank());
        responder->reply({});
      });
  handlers[rpc::kAnnounceVerdict] =
      on_loop([this](const std::string& verdict, const Responder& responder) {
        verdict_ = verdict;
        announcer_ = responder;
      });
  handlers[rpc::kAwaitAbort] = on_loop(
      [this](const std::string&, const Responder& responder) { abort_watcher_ = responder; });
  handlers[rpc::kAbortJob] = on_loop([this](const std::string& bytes, const Responder& responder) {
    v1::AbortRequest request;
    if (request.ParseFromString(bytes) && request.job() == card_->job())
      abort_ = serialize(request.verdict());
    responder->reply({});
  });
  return handlers;
}

}  // namespace graphfeed
