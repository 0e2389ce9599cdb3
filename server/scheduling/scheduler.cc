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

// Null unless the sampler has been sent that version's residency.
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

}  // namespace

Scheduler::Scheduler(EventLoop& loop, const Loaders& loaders, const VersionStore& versions,
                     std::vector<std::string> command, std::chrono::milliseconds timeout)
    : loaders_(loaders),
      versions_(versions),
      supervisor_(loop,
                  {std::move(command), timeout,
                   [this](Sampler& sampler, const auto& report) { on_report(sampler, report); },
                   [this] { dispatch(); },
                   [this](const Error& error) {
                     for (const auto& [handle, loader] : loaders_) loader->rest(error);
                   }}) {}

void Scheduler::dispatch() {
  for (Sampler& sampler : supervisor_.samplers()) {
    while (!sampler.task && !sampler.why_killed) {
      try {
        command(sampler);
        break;
      } catch (const Error& error) {
        end_task(sampler, report_of(error));
      }
    }
  }
}

std::shared_ptr<LoaderQueue> Scheduler::next_with_work() {
  for (const auto& [handle, loader] : loaders_) {
    if (!loader->is_starving()) continue;
    const bool building = std::ranges::any_of(supervisor_.samplers(), [](const Sampler& sampler) {
      return sampler.task && sampler.task->slot;
    });
    return building || !loader->has_work() ? nullptr : loader;
  }
  auto next = loaders_.upper_bound(last_served_);
  for (size_t tried = 0; tried < loaders_.size(); ++tried, ++next) {
    if (next == loaders_.end()) next = loaders_.begin();
    if (next->second->has_work()) return next->second;
  }
  return nullptr;
}

// Returns whether the sampler had any loader or version to let go of.
bool Scheduler::drop_closed(Sampler& sampler) const {
  v1::SamplerCommand command;
  std::erase_if(sampler.acknowledged, [&](const auto& loader) {
    if (!loaders_.contains(loader.first)) command.mutable_drop_loaders()->add_handles(loader.first);
    return !loaders_.contains(loader.first);
  });
  const uint64_t closings = versions_.closings();
  if (std::exchange(sampler.closings, closings) == closings && !command.has_drop_loaders())
    return false;
  const std::vector<VersionStore::Version> open = versions_.list_open();
  sampler.versions.remove_if([&](const Sampler::Version& version) {
    return std::ranges::count(open, version.served.lock()) == 0;
  });
  for (const auto& version : open) command.mutable_drop_loaders()->add_kept_versions(version->id());
  sampler.task = Sampler::Task{};
  release_caches(sampler);
  sampler.process.socket().send(serialize(command));
  return true;
}

// A send to a dead sampler fails quietly here; its death is handled when its socket closes.
void Scheduler::command(Sampler& sampler) {
  if (drop_closed(sampler)) return;
  const std::shared_ptr<LoaderQueue> loader = next_with_work();
  release_caches(sampler);
  if (!loader) return;
  const LoaderQueue::Setup& setup = loader->setup();
  const auto known = sampler.acknowledged.find(setup.introduction.handle());
  if (known == sampler.acknowledged.end()) {
    sampler.task = Sampler::Task{loader, std::nullopt, loader->failures()};
    return introduce(sampler, *loader);
  }
  if (loader->is_starving()) {
    for (const auto& [handle, other] : loaders_) other->drop_prefetched();
  }
  last_served_ = setup.introduction.handle();
  const std::shared_ptr<const FilledCache> cache = setup.version->caches.current();
  v1::SamplerCommand command;
  *command.mutable_build() =
      loader->start_work(cache ? cache->rows->look_ahead() : nullptr, tickets_);
  sampler.task = Sampler::Task{loader, command.build().slot(), 0, command.build().is_preview()};
  send_cache(sampler, *known->second, cache.get());
  sampler.process.socket().send(serialize(command));
}

void Scheduler::on_report(Sampler& sampler, const v1::SamplerReport& report) {
  if (report.has_needs_bytes()) return answer_growth(sampler, report.needs_bytes());
  end_task(sampler, report);
  dispatch();
}

void Scheduler::answer_growth(const Sampler& sampler, uint64_t needed_bytes) const {
  LoaderQueue& loader = *sampler.task.value().loader;
  const uint32_t slot = sampler.task->slot.value();
  v1::SamplerCommand answer;
  try {
    if (PreviewQueue* previews = loader.previews(); sampler.task->is_preview) {
      answer.mutable_grant()->set_reserved_bytes(previews->grow(slot, needed_bytes));
      sampler.process.socket().send(serialize(answer), previews->file());
      return;
    }
    std::optional<uint64_t> granted;
    try {
      granted = loader.grow(slot, needed_bytes);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kResourceExhausted) throw;
      for (const auto& [handle, other] : loaders_) other->shrink_free_slots();
      granted = loader.grow(slot, needed_bytes);
    }
    answer.mutable_grant()->set_reserved_bytes(*granted);
    sampler.process.socket().send(serialize(answer), loader.setup().ring_file);
  } catch (const Error& error) {
    *answer.mutable_grant()->mutable_refusal() = to_message(error);
    sampler.process.socket().send(serialize(answer));
  }
}

void Scheduler::end_task(Sampler& sampler, const v1::SamplerReport& report) {
  const auto [loader, slot, failures, is_preview] =
      std::exchange(sampler.task, std::nullopt).value_or(Sampler::Task{});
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
