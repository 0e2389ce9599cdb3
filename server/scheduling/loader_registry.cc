#include "graphfeed/server/scheduling/loader_registry.h"

#include <algorithm>
#include <future>
#include <random>
#include <thread>

#include "graphfeed/common/os/programs.h"
#include "graphfeed/proto/limits.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/sampler/batch/expansion.h"
#include "graphfeed/server/planning/leak_warnings.h"
#include "graphfeed/server/planning/loader_contracts.h"
#include "graphfeed/server/planning/loader_seeds.h"
#include "graphfeed/server/planning/loader_terms.h"
#include "graphfeed/server/planning/loader_validation.h"
#include "graphfeed/server/scheduling/local_pull.h"

namespace graphfeed {
namespace {

std::vector<std::string> sampler_command(const PartitionBook& book) {
  std::vector<std::string> command{find_program("graphfeed-sampler"), book.folder(),
                                   std::to_string(book.manifest().version())};
  for (const uint32_t part : book.held()) command.push_back(std::to_string(part));
  return command;
}

// The address space of a slot, if the loader takes requests. Only the part in use takes memory.
constexpr uint64_t kLargestRequestedBatch = 16 * 1024 * kMiB;

v1::BatchBounds bounds_of(const Schema& schema, const LoaderPlan& plan) {
  const BatchExtents extents = plan.extents(schema);
  BatchSchema uncached = plan.batch;
  uncached.cached_rows.clear();
  uncached.quantized = false;
  v1::BatchBounds bounds;
  bounds.set_bytes(size_bound(schema, uncached, extents));
  bounds.mutable_nodes()->Assign(extents.nodes.begin(), extents.nodes.end());
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    uint64_t edges = 0;
    // A pair of visits counts as an edge of the metapath's first relation.
    for (const uint64_t visits : extents.visits)
      edges = saturating_add(edges, plan.path_at(0).relation == relation ? visits : 0);
    for (const auto& hop : extents.edges) edges = saturating_add(edges, hop[relation]);
    bounds.add_edges(edges);
  }
  return bounds;
}

uint64_t slot_bytes(const Schema& schema, const LoaderPlan& plan) {
  if (!plan.options.requests()) return size_bound(schema, plan.batch, plan.extents(schema));
  return std::max<uint64_t>(kLargestRequestedBatch, plan.options.max_batch_bytes());
}

}  // namespace

LoaderRegistry::LoaderRegistry(EventLoop& loop, const VersionStore& versions, MemoryBudget& budget,
                               const ServerOptions& options)
    : loop_(loop),
      versions_(versions),
      samplers_(std::max<int64_t>(options.num_samplers, 1)),
      recovery_timeout_(options.recovery_timeout),
      // A handle from before a restart must not name one of this server's loaders.
      next_handle_(uint64_t{std::random_device()()} << 31 | 1),
      budget_(budget),
      shares_(samplers_),
      scheduler_(loop, {loaders_, versions, shares_, budget,
                        sampler_command(versions.latest()->book), options.sampler_timeout}),
      ring_socket_(loop, [this](const auto& trainer, const MessageSocket::Message& handle) {
        return hand_ring_to(trainer, std::strtoull(handle.bytes.c_str(), nullptr, 10));
      }) {
  scheduler_.supervisor().fill(options.num_samplers);
}

void LoaderRegistry::set_peers(const std::vector<std::string>& addresses) {
  if (versions_.latest()->book.holds_all()) return;
  peers_ = addresses;
  scheduler_.supervisor().allow(time_to_notice_silence(recovery_timeout_));
}

LoaderQueue::Setup LoaderRegistry::prepare(const VersionStore::Version& version,
                                           const Cluster& cluster,
                                           const v1::RegisterLoaderRequest& request,
                                           v1::RegisterLoaderReply& reply) {
  const Manifest& manifest = version->book.manifest();
  const Schema& schema = manifest.schema;
  const ResidencyKeeper& residency = version->residency;
  LoaderPlan plan = validate_loader(version->book, request);
  LoaderTerms terms;
  const std::string& job = plan.options.job();
  const auto seed_memory = std::make_shared<MemoryBudget::Claim>(budget_, job, MemoryUse::kSeeds);
  const Scratch<uint64_t> seeds = resolve_seeds(cluster, request, plan, terms, *seed_memory);
  add_option_terms(manifest, request, plan, terms);
  check_seeds_fit(schema, plan, SeedTable(std::as_bytes(std::span(seeds)), plan.seed_extras()),
                  budget_.limits().rings);
  check_feature_memory(schema, plan, residency.given_budget(), residency.held().features,
                       residency.servers());
  LoaderClaims::Claim claim = claims_.claim(cluster, request, terms);
  const ViewStore::View view = version->views.prepare_everywhere(cluster, plan.view);

  // One batch for each sampler to work on, and one finished and waiting.
  const auto prefetch =
      static_cast<uint32_t>(request.has_prefetch() ? request.prefetch() : samplers_ + 1);
  const RingGeometry geometry{
      seeds.size() * sizeof(uint64_t), LoaderQueue::slots_needed(prefetch),
      round_up(std::min(slot_bytes(schema, plan), budget_.limits().rings), kHugePage)};
  const CacheKeeper::Provision cache = version->caches.provide_for(
      cluster, {plan.batch.features,
                request.requests() ? std::nullopt : std::optional(plan.usual_batch_nodes(schema))});
  LoaderQueue::Setup setup{
      version,
      label_of(request),
      request.requests() ? std::nullopt : std::optional(plan.schedule().steps()),
      prefetch,
      {},
      create_ring_file(geometry, std::as_bytes(std::span(seeds))),
      cache.need,
      {view, &view->file},
      seed_memory,
      request.client_id(),
      {},
      std::move(claim)};
  setup.advise_feature_memory = [&residency] { return residency.advised_feature_memory(); };
  if (cache.looks_ahead && setup.steps > 0U) {
    setup.samplers = samplers_;
    setup.preview_ring = PreviewQueue::geometry_for(geometry.slot_stride, samplers_);
    setup.preview_file = create_ring_file(setup.preview_ring, {});
  }
  setup.identity.set_name(plan.options.name());
  setup.identity.set_job(job);
  setup.identity.set_rank(request.rank());
  setup.identity.set_graph_version(manifest.version());

  v1::SamplerCommand::AddLoader& introduction = setup.introduction;
  introduction.set_handle(next_handle_++);
  *introduction.mutable_plan() = to_message(plan);
  *introduction.mutable_ring() = to_message(geometry);
  introduction.mutable_peers()->Assign(peers_.begin(), peers_.end());
  introduction.set_partitioning_id(manifest.partitioning_id);
  introduction.set_recovery_timeout_ms(recovery_timeout_.count());

  reply.set_handle(introduction.handle());
  *reply.mutable_batch_schema() = introduction.plan().batch_schema();
  reply.set_prefetch(prefetch);
  *reply.mutable_ring() = introduction.ring();
  reply.set_ring_socket(ring_socket_.name());
  reply.set_local_pulls(true);
  reply.set_max_held_slots(kMaxHeldSlots);
  reply.mutable_terms()->insert(terms.begin(), terms.end());
  for (const std::string& warning : warn_of_leaks(schema, request, plan))
    reply.add_warnings(setup.label + ": " + warning);
  for (const std::string& warning : expansion_of(request).warnings(schema, plan))
    reply.add_warnings(setup.label + ": " + warning);
  v1::BatchBounds& bounds = *reply.mutable_bounds();
  bounds.set_bytes(geometry.slot_stride);
  if (setup.steps) {
    reply.set_steps(*setup.steps);
    reply.set_dropped_seeds(plan.schedule().dropped_seeds());
    bounds = bounds_of(schema, plan);
  }
  if (request.has_max_batch_bytes())
    bounds.set_bytes(std::min<uint64_t>(bounds.bytes(), request.max_batch_bytes()));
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
  setup.job = shares_.join(setup.identity.job(), FairShare::Clock::now());
  const uint64_t handle = setup.introduction.handle();
  setup.identity.set_number(admitted_++);
  loaders_.emplace(handle, std::make_shared<LoaderQueue>(
                               std::move(setup), budget_, meter_,
                               [this](std::function<void()> action) { defer(std::move(action)); }));
}

void LoaderRegistry::add_status(v1::StatusReply& status) {
  *status.mutable_storage() = versions_.latest()->residency.status();
  for (const auto& version : versions_.list_open())
    status.add_graph_versions(version->book.manifest().version());
  *status.mutable_counters() = meter_.counters();
  scheduler_.supervisor().add_status(status);
  for (const auto& [handle, loader] : loaders_) *status.add_loaders() = loader->status();
}

void LoaderRegistry::add(const VersionStore::Version& version, const Cluster& cluster,
                         const v1::RegisterLoaderRequest& request,
                         const std::shared_ptr<rpc::Responder>& responder) {
  // Remove the replaced loader first, since its replacement may need the memory.
  defer([this, replaced = request.replaces()] { remove(replaced); });
  v1::RegisterLoaderReply reply;
  const auto setup = std::make_shared<LoaderQueue::Setup>(
      within(label_of(request), [&] { return prepare(version, cluster, request, reply); }));
  defer(
      [this, setup, reply, responder] {
        within(std::string(setup->label), [&] { admit(std::move(*setup)); });
        const uint64_t handle = reply.handle();
        responder->hold(serialize(reply),
                        [this, handle] { defer([this, handle] { remove(handle); }); });
      },
      responder);
}

// The retry runs on the event loop, before the dropped batches can be started again.
bool LoaderRegistry::reclaim(const std::string& job, const std::function<bool()>& retry) {
  constexpr int kMostRounds = 10;
  versions_.free_unused_memory(true);
  for (int round = 0; round < kMostRounds; ++round) {
    bool is_granted = false;
    const auto should_wait = std::make_shared<std::promise<bool>>();
    std::future<bool> verdict = should_wait->get_future();
    defer([&, should_wait] {
      const MemoryArbiter& arbiter = scheduler_.arbiter();
      is_granted = retry();
      if (!is_granted) arbiter.drop_prefetched(job);
      is_granted = is_granted || retry();
      should_wait->set_value(!is_granted && arbiter.await_samplers(job));
    });
    if (!verdict.get()) return is_granted;
    std::this_thread::sleep_for(kInterruptPeriod);
  }
  return false;
}

void LoaderRegistry::pull(const v1::PullBatchRequest& request,
                          const std::shared_ptr<rpc::Responder>& responder) {
  defer([this, request, responder] { find(request.handle()).pull(request, responder); }, responder);
}

LocalListener::Conversation LoaderRegistry::hand_ring_to(
    const std::shared_ptr<const MessageSocket>& trainer, uint64_t handle) {
  if (!loaders_.contains(handle)) return nullptr;
  trainer->send("ring", find(handle).setup().ring_file);
  return [this, trainer, handle](const MessageSocket::Message& message) {
    const auto request = parse<v1::PullBatchRequest>(message.bytes);
    const auto responder = std::make_shared<LocalPull>(trainer, request.sequence());
    run(
        [&] {
          if (request.stream()) refuse("only a call can stream a batch");
          find(handle).pull(request, responder);
        },
        responder);
  };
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
    run(action, responder);
  });
}

void LoaderRegistry::run(const std::function<void()>& action,
                         const std::shared_ptr<rpc::Responder>& responder) {
  try {
    action();
  } catch (const std::exception& exception) {
    if (!responder) throw;
    responder->fail(as_error(exception));
  }
  scheduler_.dispatch();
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
