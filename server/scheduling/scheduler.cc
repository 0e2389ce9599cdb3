#include "graphfeed/server/scheduling/scheduler.h"

#include <algorithm>

#include "graphfeed/proto/convert.h"

namespace graphfeed {
namespace {

v1::SamplerReport report_of(const Error& error) {
  v1::SamplerReport report;
  *report.mutable_failure() = to_message(error);
  report.set_lacked_memory(error.code() == ErrorCode::kResourceExhausted);
  return report;
}

// Null unless the sampler has been sent the residency file of the loader's version.
Sampler::Version* version_at(Sampler& sampler, const LoaderQueue& loader) {
  const auto found = std::ranges::find_if(sampler.versions, [&](const Sampler::Version& version) {
    return version.served.lock() == loader.setup().version;
  });
  return found == sampler.versions.end() ? nullptr : &*found;
}

void send_cache(const Sampler& sampler, Sampler::Version& version, const FilledCache* cache) {
  static const FilledCache kNone;
  const FilledCache& wanted = cache ? *cache : kNone;
  if (version.cache_number == wanted.number) return;
  v1::SamplerCommand command;
  if (const auto served = version.served.lock()) command.set_partitioning_id(served->id());
  *command.mutable_row_cache() = wanted.layout;
  sampler.process.socket().send(serialize(command), wanted.file);
  version.cache_number = wanted.number;
}

// A sampler must not keep a cache that has been replaced, or that it has no loader for.
void release_caches(Sampler& sampler) {
  for (Sampler::Version& version : sampler.versions) {
    const auto served = version.cache_number == 0 ? nullptr : version.served.lock();
    if (!served) continue;
    const std::shared_ptr<const FilledCache> cache = served->caches.current();
    const auto is_its_own = [&](const auto& loader) { return loader.second == &version; };
    if (!cache || cache->number != version.cache_number ||
        std::ranges::none_of(sampler.acknowledged, is_its_own))
      send_cache(sampler, version, nullptr);
  }
}

void introduce(Sampler& sampler, LoaderQueue& loader) {
  const MessageSocket& socket = sampler.process.socket();
  const LoaderQueue::Setup& setup = loader.setup();
  v1::SamplerCommand command;
  if (!version_at(sampler, loader)) {
    command.set_residency(true);
    socket.send(serialize(command), setup.version->residency.file());
  }
  if (*setup.view_file) {
    command.set_edge_view(true);
    socket.send(serialize(command), *setup.view_file);
  }
  if (const PreviewQueue* previews = loader.previews()) {
    *command.mutable_preview_ring() = to_message(previews->geometry());
    socket.send(serialize(command), previews->file());
  }
  *command.mutable_add_loader() = setup.introduction;
  socket.send(serialize(command), setup.ring_file);
}

bool is_free(const Sampler& sampler) { return !sampler.task && !sampler.why_killed; }

}  // namespace

Scheduler::Scheduler(EventLoop& loop, Setup setup)
    : loaders_(setup.loaders),
      versions_(setup.versions),
      shares_(setup.shares),
      supervisor_(loop,
                  {std::move(setup.command), setup.timeout,
                   [this](Sampler& sampler, const auto& report) { on_report(sampler, report); },
                   [this] { dispatch(); },
                   [this](const Error& error) {
                     for (const auto& [handle, loader] : loaders_) loader->rest(error);
                   }}),
      arbiter_(setup.budget, loaders_, supervisor_.samplers(), versions_) {}

// A send to a dead sampler fails quietly here; its death is handled when its socket closes.
void Scheduler::dispatch() {
  const auto attempt = [&](Sampler& sampler, const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      end_task(sampler, report_of(error));
    }
  };
  const auto tidy_free_samplers = [&] {
    for (Sampler& sampler : supervisor_.samplers()) {
      if (is_free(sampler)) attempt(sampler, [&] { tidy(sampler); });
    }
  };
  if (!loaders_.empty() || !supervisor_.samplers().empty())
    supervisor_.fill(shares_.samplers_needed());
  tidy_free_samplers();
  while (std::ranges::any_of(supervisor_.samplers(), is_free)) {
    const std::shared_ptr<LoaderQueue> loader = next_with_work();
    // Choosing may have asked samplers for their memory.
    if (!loader) return tidy_free_samplers();
    Sampler& sampler = idle_sampler_for(*loader);
    attempt(sampler, [&] { command(sampler, loader); });
  }
}

// A pulled batch that lacked memory gets its retry once the loaders that must free memory for it
// have stopped building.
std::shared_ptr<LoaderQueue> Scheduler::next_with_work() {
  const auto starving =
      std::ranges::find_if(loaders_, [](const auto& entry) { return entry.second->is_starving(); });
  const LoaderQueue* const starved = starving == loaders_.end() ? nullptr : starving->second.get();
  if (starved && starved->has_work() && !arbiter_.await_samplers(starved->job_name()))
    return starving->second;

  std::vector<FairShare::Offer> offers;
  std::vector<const std::shared_ptr<LoaderQueue>*> offered;
  for (const auto& [handle, loader] : loaders_) {
    if (!starved) loader->end_giving_way();
    if (!loader->has_work() || (starved && arbiter_.gives_way(*loader, starved->job_name())))
      continue;
    offers.push_back(loader->offer());
    offered.push_back(&loader);
  }
  const FairShare::Offer* chosen = shares_.choose(offers, FairShare::Clock::now());
  return chosen ? *offered[chosen - offers.data()] : nullptr;
}

// Prefers a sampler that last worked for the same job, since its working memory has the right size.
Sampler& Scheduler::idle_sampler_for(const LoaderQueue& loader) {
  return *std::ranges::max_element(supervisor_.samplers(), {}, [&](const Sampler& sampler) {
    return std::tuple(is_free(sampler), sampler.last_job == loader.job_name(),
                      sampler.acknowledged.contains(loader.setup().introduction.handle()));
  });
}

// Tells the sampler to drop closed loaders and versions, and to free memory that others need.
void Scheduler::tidy(Sampler& sampler) const {
  v1::SamplerCommand command;
  std::erase_if(sampler.acknowledged, [&](const auto& loader) {
    if (!loaders_.contains(loader.first)) command.mutable_drop_loaders()->add_handles(loader.first);
    return !loaders_.contains(loader.first);
  });
  const auto has_left = [&](const auto& claim) {
    return std::ranges::none_of(
        loaders_, [&](const auto& loader) { return loader.second->job_name() == claim.first; });
  };
  if (command.has_drop_loaders())
    sampler.must_free_memory |= std::ranges::any_of(sampler.working_memory, has_left);
  if (sampler.must_free_memory) command.mutable_drop_loaders()->set_free_working_memory(true);
  const uint64_t closings = versions_.closings();
  if (std::exchange(sampler.closings, closings) == closings && !command.has_drop_loaders())
    return release_caches(sampler);
  const std::vector<VersionStore::Version> open = versions_.list_open();
  sampler.versions.remove_if([&](const Sampler::Version& version) {
    return std::ranges::count(open, version.served.lock()) == 0;
  });
  for (const auto& version : open) command.mutable_drop_loaders()->add_kept_versions(version->id());
  sampler.task = Sampler::Task{};
  release_caches(sampler);
  sampler.process.socket().send(serialize(command));
}

void Scheduler::command(Sampler& sampler, const std::shared_ptr<LoaderQueue>& loader) {
  const LoaderQueue::Setup& setup = loader->setup();
  sampler.task = Sampler::Task{.loader = loader, .turn = shares_.start(setup.job)};
  sampler.last_job = loader->job_name();
  sampler.idle = {};
  const auto known = sampler.acknowledged.find(setup.introduction.handle());
  if (known == sampler.acknowledged.end()) {
    sampler.task->loaders_failures = loader->failures();
    return introduce(sampler, *loader);
  }
  if (loader->is_starving()) arbiter_.drop_prefetched(loader->job_name());
  loader->note_turn(shares_.latest_turn());
  const std::shared_ptr<const FilledCache> cache = setup.version->caches.current();
  v1::SamplerCommand command;
  *command.mutable_build() =
      loader->start_work(cache ? cache->rows->look_ahead() : nullptr, tickets_);
  sampler.task->slot = command.build().slot();
  sampler.task->is_preview = command.build().is_preview();
  send_cache(sampler, *known->second, cache.get());
  sampler.process.socket().send(serialize(command));
}

void Scheduler::on_report(Sampler& sampler, const v1::SamplerReport& report) {
  if (report.has_needs_bytes() || report.has_needs_working_bytes())
    return arbiter_.answer(sampler, report);
  if (report.freed_working_memory()) {
    sampler.working_memory.clear();
    sampler.must_free_memory = false;
  }
  end_task(sampler, report);
  dispatch();
}

void Scheduler::end_task(Sampler& sampler, v1::SamplerReport report) {
  const auto [loader, slot, failures, is_preview, turn, is_hopeless] =
      std::exchange(sampler.task, std::nullopt).value_or(Sampler::Task{});
  sampler.unwanted = {};
  if (is_hopeless) report.clear_lacked_memory();
  if (!loader) return;
  if (is_preview) {
    loader->previews()->finish(slot.value(), &report);
  } else if (slot) {
    loader->finish_work(*slot, report);
  } else if (report.has_failure()) {
    loader->rest(from_message(report.failure()));
  } else {
    loader->note_acknowledged();
    Sampler::Version* known = version_at(sampler, *loader);
    sampler.acknowledged[loader->setup().introduction.handle()] =
        known ? known : &sampler.versions.emplace_back(loader->setup().version);
  }
}

}  // namespace graphfeed
