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

}  // namespace

Scheduler::Scheduler(EventLoop& loop, const Loaders& loaders, std::vector<std::string> command,
                     std::chrono::milliseconds timeout)
    : loaders_(loaders),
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

// A send to a dead sampler fails quietly here; its death is handled when its socket closes.
void Scheduler::command(Sampler& sampler) {
  const MessageSocket& socket = sampler.process.socket();
  v1::SamplerCommand command;
  std::erase_if(sampler.acknowledged, [&](uint64_t handle) {
    if (!loaders_.contains(handle)) command.mutable_drop_loaders()->add_handles(handle);
    return !loaders_.contains(handle);
  });
  if (command.has_drop_loaders()) {
    sampler.task = Sampler::Task{};
    socket.send(serialize(command));
    return;
  }

  const std::shared_ptr<LoaderQueue> loader = next_with_work();
  if (!loader) return;
  const LoaderQueue::Setup& setup = loader->setup();
  if (!sampler.acknowledged.contains(setup.introduction.handle())) {
    sampler.task = Sampler::Task{loader, std::nullopt, loader->failures()};
    if (setup.cache) {
      *command.mutable_row_cache() = setup.cache->layout;
      socket.send(serialize(command), setup.cache->file);
    }
    if (*setup.view_file) {
      command.set_edge_view(true);
      socket.send(serialize(command), *setup.view_file);
    }
    *command.mutable_add_loader() = setup.introduction;
    socket.send(serialize(command), setup.ring_file);
    return;
  }
  if (loader->is_starving()) {
    for (const auto& [handle, other] : loaders_) other->drop_prefetched();
  }
  last_served_ = setup.introduction.handle();
  *command.mutable_build() = loader->start_work();
  sampler.task = Sampler::Task{loader, command.build().slot()};
  socket.send(serialize(command));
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
  const auto [loader, slot, failures] =
      std::exchange(sampler.task, std::nullopt).value_or(Sampler::Task{});
  if (!loader) return;
  if (slot) {
    loader->finish_work(*slot, report);
  } else if (report.has_failure()) {
    loader->rest(from_message(report.failure()));
  } else {
    loader->note_acknowledged();
    sampler.acknowledged.insert(loader->setup().introduction.handle());
  }
}

}  // namespace graphfeed
