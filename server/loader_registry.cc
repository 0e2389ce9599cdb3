#include "graphfeed/server/loader_registry.h"

#include <random>

#include "graphfeed/sampler/plan_message.h"
#include "graphfeed/server/loader_seeds.h"
#include "graphfeed/server/loader_validation.h"

namespace graphfeed {
namespace {

std::vector<std::string> sampler_command(const PartitionBook& book) {
  std::vector<std::string> command{find_program("graphfeed-sampler"), book.folder()};
  for (const uint32_t part : book.held()) command.push_back(std::to_string(part));
  return command;
}

}  // namespace

LoaderRegistry::LoaderRegistry(EventLoop& loop, const PartitionBook& book, ViewStore& views,
                               uint32_t samplers, uint64_t ring_memory, uint64_t cache_memory)
    : loop_(loop),
      views_(views),
      samplers_(std::max(samplers, 1U)),
      // A handle from before a restart must not name one of this server's loaders.
      next_handle_(uint64_t{std::random_device()()} << 31 | 1),
      budget_(ring_memory),
      caches_(cache_memory),
      pool_(loop, loaders_, sampler_command(book)),
      ring_socket_(loop, loaders_) {
  pool_.fill(samplers);
}

LoaderQueue::Setup LoaderRegistry::prepare(const Cluster& cluster,
                                           const v1::RegisterLoaderRequest& request,
                                           v1::RegisterLoaderReply& reply) {
  const PartitionBook& book = cluster.book();
  LoaderPlan plan = validate_loader(book.schema(), request);
  const std::vector<uint64_t> seeds = resolve_seeds(cluster, request, plan);
  const SharedView& view = views_.prepare_everywhere(cluster, plan.view);

  // One batch for each sampler to work on, and one finished and waiting.
  const auto prefetch =
      static_cast<uint32_t>(request.has_prefetch() ? request.prefetch() : samplers_ + 1);
  const RingGeometry geometry{
      seeds.size() * sizeof(uint64_t), LoaderQueue::slots_needed(prefetch),
      round_up(std::min(plan.max_batch_bytes(book.schema()), budget_.limit()), kHugePage)};
  LoaderQueue::Setup setup{loader_label(request.name()),
                           plan.schedule.steps(),
                           prefetch,
                           {},
                           create_ring_file(geometry, std::as_bytes(std::span(seeds))),
                           caches_.cache_for(cluster, plan.batch.features),
                           &view.file};

  v1::SamplerCommand::AddLoader& introduction = setup.introduction;
  introduction.set_handle(next_handle_++);
  *introduction.mutable_plan() = to_message(plan);
  *introduction.mutable_ring() = to_message(geometry);
  introduction.mutable_holders()->Assign(cluster.addresses().begin(), cluster.addresses().end());
  introduction.set_partitioning_id(book.manifest().partitioning_id);

  reply.set_handle(introduction.handle());
  *reply.mutable_batch_schema() = introduction.plan().batch_schema();
  reply.set_steps(setup.steps);
  reply.set_dropped_seeds(plan.schedule.dropped_seeds());
  *reply.mutable_ring() = introduction.ring();
  reply.set_ring_socket(ring_socket_.name());
  reply.set_max_held_slots(kMaxHeldSlots);
  return setup;
}

void LoaderRegistry::add(const Cluster& cluster, const v1::RegisterLoaderRequest& request,
                         const std::shared_ptr<rpc::Responder>& responder) {
  v1::RegisterLoaderReply reply;
  const auto setup = std::make_shared<LoaderQueue::Setup>(
      within(loader_label(request.name()), [&] { return prepare(cluster, request, reply); }));
  defer(
      [this, setup, reply, responder] {
        pool_.fill(samplers_);
        const uint64_t handle = reply.handle();
        loaders_.emplace(handle,
                         std::make_shared<LoaderQueue>(
                             std::move(*setup), budget_,
                             [this](std::function<void()> action) { defer(std::move(action)); }));
        responder->hold(serialize(reply),
                        [this, handle] { defer([this, handle] { remove(handle); }); });
      },
      responder);
}

void LoaderRegistry::pull(const v1::PullBatchRequest& request,
                          const std::shared_ptr<rpc::Responder>& responder) {
  defer([this, request, responder] { find(request.handle()).pull(request, responder); }, responder);
}

void LoaderRegistry::close(uint64_t handle, const std::shared_ptr<rpc::Responder>& responder) {
  defer(
      [this, handle, responder] {
        find(handle);
        remove(handle);
        responder->reply({});
      },
      responder);
}

void LoaderRegistry::defer(std::function<void()> action,
                           std::shared_ptr<rpc::Responder> responder) {
  loop_.post([this, action = std::move(action), responder = std::move(responder)] {
    try {
      action();
    } catch (const std::exception& exception) {
      if (!responder) throw;
      responder->fail(as_error(exception));
    }
    pool_.dispatch();
  });
}

LoaderQueue& LoaderRegistry::find(uint64_t handle) const {
  const auto found = loaders_.find(handle);
  if (found == loaders_.end()) {
    fail(ErrorCode::kUnknownLoader,
         "there is no loader with the handle {}; it may have been closed", handle);
  }
  return *found->second;
}

void LoaderRegistry::remove(uint64_t handle) {
  if (const auto entry = loaders_.extract(handle)) {
    entry.mapped()->fail({ErrorCode::kUnknownLoader, "it was closed"});
  }
}

}  // namespace graphfeed
