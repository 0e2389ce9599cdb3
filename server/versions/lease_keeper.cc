#include "graphfeed/server/versions/lease_keeper.h"

#include <list>

#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed {
namespace {

constexpr std::chrono::milliseconds kTick{250};
// A lease lasts for the recovery timeout, and so survives several lost reminders.
constexpr int kRemindersPerLease = 4;
// A peer that has restarted holds no earlier version until it is reminded.
constexpr std::chrono::seconds kLongestSilence{2};

}  // namespace

LeaseKeeper::LeaseKeeper(VersionStore& versions, std::vector<std::string> peers,
                         std::chrono::milliseconds recovery_timeout)
    : versions_(versions),
      peers_(std::move(peers)),
      recovery_timeout_(recovery_timeout),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void LeaseKeeper::run(const std::stop_token& stop) const {
  const auto lease =
      peers_.empty() ? kTick : std::max(recovery_timeout_, kRemindersPerLease * kTick);
  const auto period =
      std::min<std::chrono::milliseconds>(lease / kRemindersPerLease, kLongestSilence);
  std::map<std::string, rpc::Channel> channels;
  std::list<rpc::Call> reminders;
  std::string announced = versions_.latest()->id();
  for (auto due = VersionStore::Clock::now(); !stop.stop_requested();
       std::this_thread::sleep_for(kTick)) {
    versions_.free_unused_memory(false);
    std::vector<std::string> held = versions_.close_idle(lease);
    if (VersionStore::Clock::now() < due) continue;
    due = VersionStore::Clock::now() + period;
    // A peer keeps the highest version that it has been asked for, so ask it for the latest one.
    if (const std::string latest = versions_.latest()->id(); latest != announced)
      held.push_back(announced = latest);
    reminders.clear();
    if (held.empty()) channels.clear();
    for (size_t i = 0; !held.empty() && i < peers_.size(); ++i) {
      try {
        const rpc::Channel& channel =
            channels
                .try_emplace(peers_[i], peers_[i], rpc::Access::from_environment(),
                             recovery_timeout_)
                .first->second;
        v1::DescribeRequest request;
        for (const std::string& id : held) {
          request.set_partitioning_id(id);
          reminders.emplace_back(channel, rpc::kDescribe, request);
        }
      } catch (const Error&) {
        continue;  // The loaders report a peer that is out of reach.
      }
    }
  }
}

}  // namespace graphfeed
