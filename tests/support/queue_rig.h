#pragma once

#include <gtest/gtest.h>

#include "graphfeed/proto/convert.h"
#include "graphfeed/server/scheduling/loader_queue.h"

namespace graphfeed {

// Keeps the answer to a pull.
struct PullAnswer final : rpc::Responder {
  void reply(std::string head, rpc::PayloadSource source) override {
    EXPECT_TRUE(is_pending());
    batch = parse<v1::PullBatchReply>(head);
    payload = std::move(source);
  }
  void fail(const Error& cause) override {
    EXPECT_TRUE(is_pending());
    error = cause;
  }
  std::vector<rpc::Chunk> receive(uint64_t) override { refuse("a pull has no upload"); }
  void stream(std::string, const rpc::PayloadSource&) override { refuse("it would block"); }
  void hold(std::string, std::function<void()>) override { refuse("a pull is not held"); }
  bool abandoned() override { return false; }

  bool is_pending() const { return !batch && !error; }
  // Throws the error, if that was the answer.
  const v1::PullBatchReply& get() const {
    if (error) throw Error(*error);
    return batch.value();
  }

  std::optional<v1::PullBatchReply> batch;
  rpc::PayloadSource payload;
  std::optional<Error> error;
};

// A LoaderQueue, for which a test plays the trainer, the samplers and the event loop.
class QueueRig {
 public:
  using Work = v1::SamplerCommand::Build;
  using Answer = std::shared_ptr<PullAnswer>;

  static constexpr uint32_t kPrefetch = 3;
  static constexpr uint64_t kSteps = 10;
  // What each batch reserves.
  static constexpr uint64_t kBatchBytes = kReservationUnit;

  struct Pull {
    uint64_t step = 0;  // Keeps counting across epochs.
    std::vector<uint32_t> held;
    bool peek = false;
    bool stream = false;
    std::vector<uint64_t> requests;  // A request's number is also its step.
  };

  explicit QueueRig(MemoryBudget& budget, const std::string& job_name = "job",
                    std::optional<uint64_t> steps = kSteps) {
    const RingGeometry geometry{0, LoaderQueue::slots_needed(kPrefetch), kHugePage};
    LoaderQueue::Setup setup{.label = "loader \"train\"",
                             .steps = steps,
                             .prefetch = kPrefetch,
                             .ring_file = create_ring_file(geometry, {}),
                             .advise_feature_memory = [] { return 0; },
                             .job = job};
    *setup.introduction.mutable_ring() = to_message(geometry);
    setup.identity.set_job(job_name);
    queue = std::make_shared<LoaderQueue>(
        std::move(setup), budget, meter,
        [this](std::function<void()> action) { deferred.push_back(std::move(action)); });
  }

  static uint64_t step_of(const Work& work) { return work.epoch() * kSteps + work.step(); }
  // The rig encodes a batch's step in its size.
  static uint64_t step_of(const Answer& answer) { return answer->get().size() - 1; }

  Answer pull(const Pull& options) {
    v1::PullBatchRequest request;
    request.set_sequence(++sequence);
    request.set_epoch(options.step / kSteps);
    request.set_step(options.step % kSteps);
    if (!queue->setup().steps) request.set_number(options.step);
    request.mutable_held_slots()->Assign(options.held.begin(), options.held.end());
    request.set_peek(options.peek);
    request.set_stream(options.stream);
    for (const uint64_t number : options.requests) {
      v1::BatchRequest& sent = *request.add_requests();
      sent.set_number(number);
      sent.set_epoch(number / kSteps);
      sent.set_step(number % kSteps);
    }
    auto answer = std::make_shared<PullAnswer>();
    queue->pull(request, answer);
    return answer;
  }

  // Starts the next build, and reserves its batch's memory.
  Work start() {
    uint32_t tickets = 0;
    const Work work = queue->start_work(nullptr, tickets);
    if (work.reserved_bytes() == 0) queue->grow(work.slot(), 1000);
    return work;
  }

  void finish(const Work& work) {
    v1::SamplerReport report;
    report.set_done(step_of(work) + 1);
    queue->finish_work(work.slot(), report);
  }

  void finish_with(const Work& work, ErrorCode code) {
    v1::SamplerReport report;
    *report.mutable_failure() = to_message(Error(code, "the build failed"));
    report.set_lacked_memory(code == ErrorCode::kResourceExhausted);
    queue->finish_work(work.slot(), report);
  }

  // Builds until there is no work, and returns the steps in the order of their building.
  std::vector<uint64_t> build_all() {
    std::vector<uint64_t> built;
    while (queue->has_work()) {
      const Work work = start();
      built.push_back(step_of(work));
      finish(work);
    }
    return built;
  }

  void run_deferred() {
    for (const auto& action : std::exchange(deferred, {})) action();
  }

  const std::shared_ptr<FairShare::Job> job =
      std::make_shared<FairShare::Job>(FairShare::Job{FairShare::Clock::now()});
  DeliveryMeter meter;
  uint64_t sequence = 0;
  std::vector<std::function<void()>> deferred;
  std::shared_ptr<LoaderQueue> queue;
};

}  // namespace graphfeed
