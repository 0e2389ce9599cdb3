#pragma once

#include <atomic>
#include <memory>

#include "graphfeed/sampler/cluster/cluster.h"
#include "graphfeed/server/local_listener.h"
#include "graphfeed/server/planning/loader_claims.h"
#include "graphfeed/server/scheduling/scheduler.h"
#include "graphfeed/server/server_options.h"

namespace graphfeed {

// The loaders of one server, from registration to closing.
class LoaderRegistry {
 public:
  // If `options.num_samplers` is 0, one sampler is started when the first loader registers.
  LoaderRegistry(EventLoop& loop, const VersionStore& versions, MemoryBudget& budget,
                 const ServerOptions& options);

  // Sets the servers that samplers may call. Call it before the event loop runs.
  void set_peers(const std::vector<std::string>& addresses);

  // These four are thread-safe. add() validates on the caller's thread, and may block.
  void add(const VersionStore::Version& version, const Cluster& cluster,
           const v1::RegisterLoaderRequest& request,
           const std::shared_ptr<rpc::Responder>& responder);
  void pull(const v1::PullBatchRequest& request, const std::shared_ptr<rpc::Responder>& responder);
  void close(uint64_t handle, const std::shared_ptr<rpc::Responder>& responder);
  LoaderClaims& claims() { return claims_; }

  // The memory budget's reclaimer: frees memory for `job` until `retry` succeeds, and returns
  // whether it did. It blocks, so do not call it on the event loop.
  bool reclaim(const std::string& job, const std::function<bool()>& retry);

  // Tells the samplers that a version has closed or a cache has changed. Thread-safe.
  void note_change() {
    defer([] {});
  }

  // Call it on the event loop.
  void add_status(v1::StatusReply& status);
  // Call it after the event loop has ended.
  void stop_samplers() { scheduler_.supervisor().stop(); }

 private:
  LoaderQueue::Setup prepare(const VersionStore::Version& version, const Cluster& cluster,
                             const v1::RegisterLoaderRequest& request,
                             v1::RegisterLoaderReply& reply);
  void admit(LoaderQueue::Setup setup);
  LocalListener::Conversation hand_ring_to(const std::shared_ptr<const MessageSocket>& trainer,
                                           uint64_t handle);
  // Runs `action`, sends any error to `responder`, and then gives idle samplers work.
  void run(const std::function<void()>& action, const std::shared_ptr<rpc::Responder>& responder);
  // Posts run() to the event loop, from any thread.
  void defer(std::function<void()> action, std::shared_ptr<rpc::Responder> responder = nullptr);
  LoaderQueue& find(uint64_t handle) const;
  void remove(uint64_t handle);

  EventLoop& loop_;
  const VersionStore& versions_;
  uint32_t samplers_;
  std::chrono::milliseconds recovery_timeout_;
  std::vector<std::string> peers_;
  std::atomic<uint64_t> next_handle_;
  uint64_t admitted_ = 0;
  MemoryBudget& budget_;
  DeliveryMeter meter_;
  LoaderClaims claims_;
  FairShare shares_;
  Loaders loaders_;
  Scheduler scheduler_;
  // Sends a loader's ring to the trainer that sends its handle, and then accepts pulls.
  LocalListener ring_socket_;
};

}  // namespace graphfeed
