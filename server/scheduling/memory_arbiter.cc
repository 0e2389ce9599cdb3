#include "graphfeed/server/scheduling/memory_arbiter.h"

#include "graphfeed/proto/convert.h"

namespace graphfeed {
namespace {

// Longer than a trainer takes for one batch.
constexpr std::chrono::seconds kIdleAfter{10};

}  // namespace

bool MemoryArbiter::gives_way(const LoaderQueue& loader, const std::string& job) const {
  return loader.job_name() == job || loader.is_starving() || loader.has_given_way() ||
         !loader.setup().job->has_pulled_within(kIdleAfter, FairShare::Clock::now()) ||
         budget_.is_over_share(loader.job_name(), job);
}

void MemoryArbiter::free_spare(const std::string& job) const {
  if (budget_.used().total() > budget_.used().rings() + budget_.limits().total / 4)
    versions_.free_unused_memory(true);
  for (const auto& [handle, loader] : loaders_) {
    if (gives_way(*loader, job)) loader->shrink_free_slots();
  }
}

void MemoryArbiter::drop_prefetched(const std::string& job) const {
  // Choose them all first, since dropping one loader's batches may bring its job under its share.
  std::vector<LoaderQueue*> giving;
  for (const auto& [handle, loader] : loaders_) {
    if (gives_way(*loader, job)) giving.push_back(loader.get());
  }
  for (LoaderQueue* loader : giving) loader->drop_prefetched();
  free_spare(job);
}

bool MemoryArbiter::await_samplers(const std::string& job) const {
  // If samplers hold little, the ring limit is what was reached, and freeing theirs would not help.
  const bool is_short = budget_.used()[MemoryUse::kSamplers] > budget_.limits().total / 16;
  const auto yields = [&](const auto& claim) {
    return claim.first == job || budget_.is_over_share(claim.first, job);
  };
  bool will_free = false;
  for (Sampler& sampler : samplers_) {
    sampler.must_free_memory |= is_short && std::ranges::any_of(sampler.working_memory, yields);
    const auto& task = sampler.task;
    will_free |= sampler.must_free_memory || (task && task->slot && gives_way(*task->loader, job));
  }
  return will_free;
}

uint64_t MemoryArbiter::grow(Sampler& sampler, const v1::SamplerReport& request) const {
  Sampler::Task& task = sampler.task.value();
  LoaderQueue& loader = *task.loader;
  if (request.has_needs_bytes()) {
    task.is_hopeless = request.needs_bytes() > budget_.limits().rings;
    return task.is_preview ? loader.previews()->grow(task.slot.value(), request.needs_bytes())
                           : loader.grow(task.slot.value(), request.needs_bytes());
  }
  const uint64_t wanted = round_up(request.needs_working_bytes(), kMiB);
  task.is_hopeless = wanted > budget_.limits().total;
  uint64_t held = 0;
  for (const auto& [job, claim] : sampler.working_memory) held += claim.bytes();
  sampler.working_memory
      .try_emplace(loader.job_name(), budget_, loader.job_name(), MemoryUse::kSamplers)
      .first->second.grow(wanted - std::min(wanted, held), "sampling the batch");
  return std::max(wanted, held);
}

void MemoryArbiter::answer(Sampler& sampler, const v1::SamplerReport& request) const {
  const Sampler::Task& task = sampler.task.value();
  v1::SamplerCommand command;
  v1::SamplerCommand::Grant& grant = *command.mutable_grant();
  try {
    try {
      grant.set_reserved_bytes(grow(sampler, request));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kResourceExhausted || task.is_hopeless || task.is_preview)
        throw;
      free_spare(task.loader->job_name());
      grant.set_reserved_bytes(grow(sampler, request));
    }
    sampler.process.socket().send(serialize(command), task.is_preview
                                                          ? task.loader->previews()->file()
                                                          : task.loader->setup().ring_file);
  } catch (const Error& error) {
    *grant.mutable_refusal() = to_message(error);
    sampler.process.socket().send(serialize(command));
  }
}

}  // namespace graphfeed
