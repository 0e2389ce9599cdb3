#include "graphfeed/server/scheduling/loader_registry.h"

#include <algorithm>
#include <random>

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/os/programs.h"
#include "graphfeed/proto/limits.h"
#include "graphfeed/sampler/batch/plan_message.h"
#include "graphfeed/server/planning/loader_contracts.h"
#include "graphfeed/server/planning/loader_seeds.h"
#include "graphfeed/server/planning/loader_terms.h"
#include "graphfeed/server/planning/loader_validation.h"
#include "graphfeed/shm/batch_writer.h"

namespace graphfeed {
namespace {

std::vector<std::string> sampler_command(const PartitionBook& book) {
  std::vector<std::string> command{find_program("graphfeed-sampler"), book.folder()};
  for (const uint32_t part : book.held()) command.push_back(std::to_string(part));
  return command;
}

// A batch that meets no cached row is larger than without a cache, by its places.
uint64_t bytes_in_slot(const BatchSchema& batch, const v1::BatchBounds& bounds) {
  uint64_t bytes = bounds.bytes();
  for (int type = 0; type < bounds.nodes_size(); ++type) {
    if (batch.cached_rows_of(type) == 0) continue;
    bytes = saturating_add(bytes, saturating_multiply(bounds.nodes(type), sizeof(int64_t)));
    bytes = saturating_add(bytes, BatchWriter::overhead(1));
  }
  return bytes;
}

}  // namespace

LoaderRegistry::LoaderRegistry(EventLoop& loop, const PartitionBook& book, ViewStore& views,
                               const ServerOptions& options)
    : loop_(loop),
      book_(book),
      views_(views),
      samplers_(std::max<int64_t>(options.num_samplers, 1)),
      recovery_timeout_(options.recovery_timeout),
      // A handle from before a restart must not name one of this server's loaders.
      next_handle_(uint64_t{std::random_device()()} << 31 | 1),
      budget_(std::min(options.ring_memory.value_or(memory_limit() / 2), memory_limit())),
      caches_(options.cache_memory),
      scheduler_(loop, loaders_, sampler_command(book), options.sampler_timeout),
      ring_socket_(loop, [this](const MessageSocket& socket, const auto& request) {
        const auto loader = loaders_.find(std::strtoull(request.bytes.c_str(), nullptr, 10));
        if (loader != loaders_.end()) socket.send("ring", loader->second->setup().ring_file);
        return nullptr;
      }) {
  scheduler_.supervisor().fill(options.num_samplers);
}

void LoaderRegistry::set_peers(const std::vector<std::string>& addresses) {
  if (book_.holds_all()) return;
  peers_ = addresses;
  scheduler_.supervisor().allow(time_to_notice_silence(recovery_timeout_));
}

LoaderQueue::Setup LoaderRegistry::prepare(const Cluster& cluster,
                                           const v1::RegisterLoaderRequest& request,
                                           v1::RegisterLoaderReply& reply) {
  const Schema& schema = book_.schema();
  LoaderPlan plan = validate_loader(schema, request);
  LoaderTerms terms;
  const std::vector<uint64_t> seeds = resolve_seeds(cluster, request, plan, terms);
  add_option_terms(book_.manifest(), request, plan, terms);
  check_seeds_fit(schema, plan, SeedTable(std::as_bytes(std::span(seeds)), plan.seed_extras()),
                  budget_.limit());
  LoaderClaims::Claim claim = claims_.claim(cluster, request, terms);
  v1::BatchBounds bounds = plan.bounds(schema);
  const SharedView& view = views_.prepare_everywhere(cluster, plan.view);

  // One batch for each sampler to work on, and one finished and waiting.
  const auto prefetch =
      static_cast<uint32_t>(request.has_prefetch() ? request.prefetch() : samplers_ + 1);
  const RingGeometry geometry{
      seeds.size() * sizeof(uint64_t), LoaderQueue::slots_needed(prefetch),
      round_up(std::min(bytes_in_slot(plan.batch, bounds), budget_.limit()), kHugePage)};
  LoaderQueue::Setup setup{loader_label(request.name()),
                           plan.schedule.steps(),
                           prefetch,
                           {},
                           create_ring_file(geometry, std::as_bytes(std::span(seeds))),
                           caches_.cache_for(cluster, plan.batch.features),
                           &view.file,
                           request.client_id(),
                           {},
                           std::move(claim)};
  setup.identity.set_name(request.name());
  setup.identity.set_job(request.job());
  setup.identity.set_rank(request.rank());

  v1::SamplerCommand::AddLoader& introduction = setup.introduction;
  introduction.set_handle(next_handle_++);
  *introduction.mutable_plan() = to_message(plan);
  *introduction.mutable_ring() = to_message(geometry);
  introduction.mutable_peers()->Assign(peers_.begin(), peers_.end());
  introduction.set_partitioning_id(book_.manifest().partitioning_id);
  introduction.set_recovery_timeout_ms(recovery_timeout_.count());

  reply.set_handle(introduction.handle());
  *reply.mutable_batch_schema() = introduction.plan().batch_schema();
  reply.set_steps(setup.steps);
  reply.set_prefetch(prefetch);
  reply.set_dropped_seeds(plan.schedule.dropped_seeds());
  *reply.mutable_ring() = introduction.ring();
  reply.set_ring_socket(ring_socket_.name());
  reply.set_max_held_slots(kMaxHeldSlots);
  reply.mutable_terms()->insert(terms.begin(), terms.end());
  bounds.set_bytes(std::min(bounds.bytes(), plan.max_batch_bytes.value_or(bounds.bytes())));
  *reply.mutable_bounds() = std::move(bounds);
  return setup;
}

void LoaderRegistry::admit(LoaderQueue::Setup setup) {
  const auto is_clients = [&](const auto& other) {
    return other.second->setup().client_id == setup.client_id;
  };
  if (std::ranges::count_if(loaders_, is_clients) >= kMaxLoadersPerClient) {
    fail(ErrorCode::kResourceExhausted,
         "this client has {} loaders open, which is the limit; close those that are done",
         kMaxLoadersPerClient);
  }
  scheduler_.supervisor().fill(samplers_);
  const uint64_t handle = setup.introduction.handle();
  setup.identity.set_number(admitted_++);
  loaders_.emplace(handle, std::make_shared<LoaderQueue>(
                               std::move(setup), budget_, meter_,
                               [this](std::function<void()> action) { defer(std::move(action)); }));
}

void LoaderRegistry::add_status(v1::StatusReply& status) {
  status.set_ring_limit_bytes(budget_.limit());
  status.set_ring_bytes(budget_.limit() - budget_.available());
  *status.mutable_counters() = meter_.counters();
  scheduler_.supervisor().add_status(status);
  for (const auto& [handle, loader] : loaders_) *status.add_loaders() = loader->status();
}

void LoaderRegistry::add(const Cluster& cluster, const v1::RegisterLoaderRequest& request,
                         const std::shared_ptr<rpc::Responder>& responder) {
  v1::RegisterLoaderReply reply;
  const auto setup = std::make_shared<LoaderQueue::Setup>(
      within(loader_label(request.name()), [&] { return prepare(cluster, request, reply); }));
  defer(
      [this, setup, reply, responder, replaced = request.replaces()] {
        remove(replaced);
        within(std::string(setup->label), [&] { admit(std::move(*setup)); });
        const uint64_t handle = reply.handle();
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
    scheduler_.dispatch();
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
