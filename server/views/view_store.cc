#include "graphfeed/server/views/view_store.h"

#include <list>

#include "graphfeed/common/work_context.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/cluster/remote_views.h"
#include "graphfeed/server/views/view_builder.h"

namespace graphfeed {
namespace {

constexpr int kLingerFactor = 10;
constexpr std::chrono::steady_clock::duration kShortestLinger = std::chrono::seconds(1);
constexpr std::chrono::steady_clock::duration kLongestLinger = std::chrono::minutes(10);

}  // namespace

ViewStore::ViewStore(const PartitionBook& book, MemoryBudget& budget)
    : budget_(budget), stored_(std::make_shared<SharedView>(nullptr, UniqueFd(), EdgeView(book))) {}

ViewStore::View ViewStore::find(const v1::EdgeViewSpec& spec) {
  const std::string key = serialize(spec);
  if (key.empty()) return stored_;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end() || !found->second->view)
    fail(ErrorCode::kUnavailable, "the view has not been prepared");
  found->second->last_used = Clock::now();
  return found->second->view;
}

ViewStore::View ViewStore::prepare_here(const Cluster& cluster, const v1::EdgeViewSpec& spec,
                                        bool lingers_long) {
  const std::string key = serialize(spec);
  if (key.empty()) return stored_;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Entry> entry =
      entries_.try_emplace(key, std::make_shared<Entry>()).first->second;
  lock.unlock();

  std::unique_lock building(entry->building, std::defer_lock);
  while (!building.try_lock_for(kInterruptPeriod)) check_still_wanted();
  const Clock::time_point started = Clock::now();
  View view = entry->view;
  if (!view) {
    const auto memory = std::make_shared<MemoryBudget::Claim>(
        budget_, current_work() ? current_work()->job() : "", MemoryUse::kViews);
    UniqueFd file = build_view(cluster, spec, [&](uint64_t bytes) {
      memory->grow_reclaiming(bytes, "its view of the edges");
    });
    EdgeView edges(cluster.book(), file);
    view = std::make_shared<SharedView>(memory, std::move(file), std::move(edges));
  }
  lock.lock();
  entry->last_used = Clock::now();
  entry->linger =
      std::clamp(lingers_long ? kLongestLinger : kLingerFactor * (entry->last_used - started),
                 std::max(entry->linger, kShortestLinger), kLongestLinger);
  return entry->view = view;
}

ViewStore::View ViewStore::prepare_everywhere(const Cluster& cluster,
                                              const v1::EdgeViewSpec& spec) {
  const auto held = std::make_shared<std::pair<std::list<rpc::Call>, View>>();
  held->first = request_view(cluster, spec, true);
  held->second = prepare_here(cluster, spec, false);
  for (rpc::Call& call : held->first) call.wait_for_head();
  return {held, held->second.get()};
}

void ViewStore::free_unused(bool memory_is_short) {
  // Destroyed after the lock is released, since that is slow.
  std::vector<std::shared_ptr<Entry>> freed;
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::erase_if(entries_, [&](const auto& listed) {
    Entry& entry = *listed.second;
    const bool is_held = listed.second.use_count() > 1 || entry.view.use_count() > 1;
    if (is_held) entry.last_used = now;
    if (is_held || (!memory_is_short && now - entry.last_used < entry.linger)) return false;
    freed.push_back(listed.second);
    return true;
  });
}

}  // namespace graphfeed
