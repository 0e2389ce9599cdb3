#include "graphfeed/server/services/guarded_handler.h"

namespace graphfeed {
namespace {

class GuardedResponder final : public rpc::Responder {
 public:
  GuardedResponder(const TruncationGuard& guard, std::shared_ptr<rpc::Responder> responder)
      : guard_(guard), responder_(std::move(responder)) {}

  std::vector<rpc::Chunk> receive(uint64_t bytes) override { return responder_->receive(bytes); }

  void reply(std::string head, rpc::PayloadSource payload) override {
    fail_if_lost();
    if (!payload) return responder_->reply(std::move(head));
    responder_->reply(std::move(head), [&guard = guard_, payload = std::move(payload)] {
      rpc::Chunk chunk;
      guard.checked([&] { chunk = payload(); });
      return chunk;
    });
  }

  void fail(const Error& error) override {
    fail_if_lost();
    responder_->fail(error);
  }

  void hold(std::string head, std::function<void()> on_end) override {
    fail_if_lost();
    responder_->hold(std::move(head), std::move(on_end));
  }

  bool abandoned() override { return responder_->abandoned(); }

 private:
  // Only a call's first answer counts.
  void fail_if_lost() {
    try {
      guard_.check();
    } catch (const Error& error) {
      responder_->fail(error);
    }
  }

  const TruncationGuard& guard_;
  std::shared_ptr<rpc::Responder> responder_;
};

}  // namespace

rpc::Handler guarded(const TruncationGuard& guard, rpc::Handler handler) {
  return [&guard, handler = std::move(handler)](std::string request,
                                                std::shared_ptr<rpc::Responder> responder) {
    guard.checked([&] {
      handler(std::move(request), std::make_shared<GuardedResponder>(guard, std::move(responder)));
    });
  };
}

}  // namespace graphfeed
