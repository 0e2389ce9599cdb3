#pragma once

#include <functional>
#include <mutex>

#include "graphfeed/common/memory_budget.h"
#include "graphfeed/common/work_context.h"
#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/server/call_threads.h"
#include "graphfeed/server/event_loop.h"
#include "graphfeed/server/versions/version_store.h"

namespace graphfeed {

// A call that reads the version of the graph that its request names. It keeps that version open,
// and charges its memory to the caller's job. If one of the version's files has been lost, the
// caller gets that error in place of any answer.
class ServedCall final : public rpc::Responder, public WorkContext {
 public:
  ServedCall(VersionStore::Version version, std::shared_ptr<rpc::Responder> responder,
             MemoryBudget& budget);

  const VersionStore::Version& version() const { return version_; }
  std::shared_ptr<const PartitionBook> book() const { return {version_->opened, &version_->book}; }
  InterruptCheck while_wanted() {
    return [this] { check(); };
  }
  // Runs the action with the cluster, and retries it if a peer is lost.
  void with_cluster(const std::function<void(const Cluster&)>& action);

  // Answers with rows that `fill(first, count, out)` makes a piece at a time, so that at most two
  // pieces are in memory however slow the caller is. `head` is called after the first piece.
  // Blocks.
  void reply_in_pieces(uint64_t rows, uint64_t row_bytes, const std::function<std::string()>& head,
                       const std::function<void(uint64_t, uint64_t, std::byte*)>& fill);

  std::vector<rpc::Chunk> receive(uint64_t bytes) override;
  void reply(std::string head, rpc::PayloadSource payload = {}) override;
  void stream(std::string head, const rpc::PayloadSource& payload) override;
  void fail(const Error& error) override;
  void hold(std::string head, std::function<void()> on_end) override;
  bool abandoned() override { return responder_->abandoned(); }

  std::string callers_job() const override { return job_; }

  const std::string& job() const override { return job_; }
  void check() override;

 private:
  uint64_t allow(uint64_t needed) override;
  rpc::PayloadSource guarded(rpc::PayloadSource payload);
  void fail_if_lost();

  const VersionStore::Version version_;
  const std::shared_ptr<rpc::Responder> responder_;
  MemoryBudget& budget_;
  const std::string job_;
  std::mutex mutex_;
  std::optional<MemoryBudget::Claim> memory_;
};

using Served = std::shared_ptr<ServedCall>;

// Who makes a call. A trainer need not name a version, and naming another partitioning is a final
// error for it. A peer gets kUnavailable instead, so that it looks for the right server and finds
// out which one is wrong.
enum class Caller { kTrainer, kPeer };

// `address` is this server's, for errors.
VersionStore::Version find_version(VersionStore& versions, const std::string& address,
                                   const std::string& partitioning_id, Caller caller);

// Registers handlers that run as ServedCalls. An action takes the request and the call, and its
// exception becomes the call's status. The call is the thread's work context while the action runs.
class CallDispatcher {
 public:
  struct Setup {
    VersionStore& versions;
    MemoryBudget& budget;
    EventLoop& loop;
    CallThreads& threads;
    std::string address;
  };

  explicit CallDispatcher(Setup setup) : setup_(std::move(setup)) {}

  rpc::Handlers& handlers() { return handlers_; }
  uint64_t count() const { return count_; }

  // The action runs on its own thread. If `is_quick(request)` is true it may run on gRPC's thread
  // instead, and so must not block.
  template <typename Request, typename Reply, typename Action, typename IsQuick>
  void serve(rpc::Method<Request, Reply> method, Caller caller, Action action, IsQuick is_quick) {
    rpc::serve(handlers_, method,
               [=, this](Request parsed, const std::shared_ptr<rpc::Responder>& responder) {
                 ++count_;
                 const auto call = std::make_shared<ServedCall>(
                     find_version(setup_.versions, setup_.address, named_in(parsed), caller),
                     responder, setup_.budget);
                 if (is_quick(parsed) && has_ample_memory())
                   return perform(*call, [&] { action(parsed, call); });
                 const auto request = std::make_shared<const Request>(std::move(parsed));
                 offload(call, [=] {
                   perform(*call, [&] {
                     const auto reserved = call->reserve(kRequestCopies * request->ByteSizeLong());
                     action(*request, call);
                   });
                 });
               });
  }

  template <typename Request, typename Reply, typename Action>
  void serve(rpc::Method<Request, Reply> method, Caller caller, Action action) {
    serve(method, caller, action, [](const Request&) { return false; });
  }

  // Runs the task on a thread of its own, once the server knows its peers. An exception goes to
  // the responder, if there is one.
  void offload(const std::shared_ptr<rpc::Responder>& responder, std::function<void()> task) const;

 private:
  // A list of IDs is in memory three times: as it arrived, unpacked, and as indexes.
  static constexpr uint64_t kRequestCopies = 3;

  template <typename Request>
  static const std::string& named_in(const Request& request) {
    if constexpr (requires { request.attendance(); }) {
      return request.attendance().partitioning_id();
    } else {
      return request.partitioning_id();
    }
  }

  // If false, a call may block while memory is reclaimed, and so needs its own thread.
  bool has_ample_memory() const;
  static void perform(ServedCall& call, const std::function<void()>& action);

  const Setup setup_;
  rpc::Handlers handlers_;
  std::atomic<uint64_t> count_ = 0;
};

}  // namespace graphfeed
