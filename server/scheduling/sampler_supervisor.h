#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/os/child_process.h"
#include "graphfeed/server/event_loop.h"
#include "graphfeed/server/scheduling/loader_queue.h"

namespace graphfeed {

// The server's record of one sampler process.
struct Sampler {
  struct Task {
    std::shared_ptr<LoaderQueue> loader;  // Null while dropping loaders.
    std::optional<uint32_t> slot;         // Set while building.
    uint32_t loaders_failures = 0;        // The loader's failures() when the task began.
    bool is_preview = false;              // Then the slot is in the loader's ring of previews.
    std::shared_ptr<void> turn;           // Counts the task as running in FairShare.
    bool is_hopeless = false;             // It has asked for more than the whole budget.
  };

  // A version whose residency file the sampler has been sent.
  struct Version {
    std::weak_ptr<ServedVersion> served;
    uint64_t cache_number = 0;  // Zero for none.
  };

  explicit Sampler(const std::vector<std::string>& command) : process(command) {}

  ChildProcess process;
  EventLoop::Watch watch;
  std::map<uint64_t, Version*> acknowledged;  // By the loader's handle.
  std::list<Version> versions;
  uint64_t closings = 0;  // VersionStore::closings() when the sampler was last told of it.
  std::optional<Task> task;
  std::string last_job;
  std::map<std::string, MemoryBudget::Claim> working_memory;  // By the job that made it grow.
  bool must_free_memory = false;

  // Time is counted in the server's own ticks, so that suspending a whole job kills nobody.
  std::chrono::milliseconds age{0};
  std::chrono::milliseconds silent{0};  // Since the last report, while it has a task.
  std::chrono::milliseconds stopped{0};
  std::chrono::milliseconds idle{0};
  std::chrono::milliseconds unwanted{0};  // Since its build was cancelled.
  bool has_spoken = false;
  bool waits_for_server = false;
  std::optional<std::string> why_killed;
};

// Keeps a server's sampler processes alive. It starts them, kills those that are stopped or stuck,
// and replaces those that die, whose work goes back to its loader. It also cancels builds that are
// no longer needed. Used only on the event loop.
class SamplerSupervisor {
 public:
  struct Setup {
    std::vector<std::string> command;
    std::chrono::milliseconds timeout;
    std::function<void(Sampler&, const v1::SamplerReport&)> on_report;
    // Called after samplers start or die, and at each tick.
    std::function<void()> on_change;
    // Called when there is no sampler, and none can be started.
    std::function<void(const Error&)> on_hopeless;
  };

  SamplerSupervisor(EventLoop& loop, Setup setup);

  // Sets how many samplers to keep. Extra ones are stopped once they have been idle for a while.
  void fill(size_t count);
  // Extends the timeout by the time that a sampler needs to notice an unresponsive server.
  void allow(std::chrono::milliseconds extra) { allowance_ = extra; }
  void stop() { samplers_.clear(); }

  std::list<Sampler>& samplers() { return samplers_; }
  void add_status(v1::StatusReply& status) const;

 private:
  void start_missing();
  void note_failed_start();
  void tick();
  static void cancel_if_unwanted(Sampler& sampler);
  void retire_spare();
  void enforce_deadline(Sampler& sampler) const;
  void on_readable(Sampler& sampler);
  void on_death(Sampler& sampler);

  EventLoop& loop_;
  Setup setup_;
  std::chrono::milliseconds allowance_{0};
  std::list<Sampler> samplers_;
  size_t wanted_ = 0;
  uint64_t deaths_ = 0;
  uint32_t failed_starts_ = 0;  // In a row.
  std::chrono::milliseconds pause_{0};
};

}  // namespace graphfeed
