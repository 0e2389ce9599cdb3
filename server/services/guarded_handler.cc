#include "graphfeed/server/services/guarded_handler.h"

#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

struct GuardedPayload {
  rpc::Chunk operator()() const {
    rpc::Chunk chunk;
    version->opened->guard.checked([&] { chunk = payload(); });
    return chunk;
  }

  VersionStore::Version version;
  rpc::PayloadSource payload;
};

class GuardedResponder final : public rpc::Responder {
 public:
  GuardedResponder(VersionStore::Version version, std::shared_ptr<rpc::Responder> responder)
      : version_(std::move(version)), responder_(std::move(responder)) {}

  std::vector<rpc::Chunk> receive(uint64_t bytes) override { return responder_->receive(bytes); }

  void reply(std::string head, rpc::PayloadSource payload) override {
    fail_if_lost();
    if (!payload) return responder_->reply(std::move(head));
    responder_->reply(std::move(head), GuardedPayload{version_, std::move(payload)});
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
      version_->opened->guard.check();
    } catch (const Error& error) {
      responder_->fail(error);
    }
  }

  VersionStore::Version version_;
  std::shared_ptr<rpc::Responder> responder_;
};

}  // namespace

VersionStore::Version find_version(VersionStore& versions, const std::string& address,
                                   const std::string& partitioning_id, Caller caller) {
  if (versions.is_ours(partitioning_id) ||
      (partitioning_id.empty() && caller == Caller::kTrainer)) {
    try {
      return versions.find(partitioning_id);
    } catch (const Error& error) {
      throw error.within("the server at " + address);
    }
  }
  if (caller == Caller::kPeer) {
    fail(ErrorCode::kUnavailable,
         "the request is for the partitioning {}, and this server holds {}", quote(partitioning_id),
         quote(versions.latest()->id()));
  }
  fail(ErrorCode::kDamagedData,
       "the server at {} now holds partitions from another run of the partitioner", address);
}

std::shared_ptr<rpc::Responder> guarded(VersionStore::Version version,
                                        std::shared_ptr<rpc::Responder> responder) {
  return std::make_shared<GuardedResponder>(std::move(version), std::move(responder));
}

}  // namespace graphfeed
