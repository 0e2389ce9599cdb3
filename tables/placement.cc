#include "graphfeed/tables/placement.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/outage.h"
#include "graphfeed/proto/rpc/table_methods.h"

namespace graphfeed::tables {
namespace {

constexpr uint32_t kNoOwner = ~uint32_t{0};
constexpr std::chrono::seconds kClearingUpTimeout{5};

}  // namespace

Placement::Placement(ShardCommands& own, const std::vector<std::string>& addresses,
                     std::chrono::milliseconds recovery_timeout, const InterruptCheck& check)
    : own_(own),
      recovery_timeout_(recovery_timeout),
      owner_of_(own.identity().partition_count, kNoOwner) {
  v1::ShardCommand describe;
  describe.set_partitioning_id(partitioning_id(nullptr));
  describe.set_describe(true);
  const v1::ShardReply self = own.run(describe, nullptr);
  const auto unowned = [&] { return std::ranges::find(owner_of_, kNoOwner); };

  for (const std::string& address : addresses) {
    if (unowned() == owner_of_.end()) break;
    Owner owner{std::nullopt, "the server at " + address};
    v1::ShardReply description;
    persist(
        [&] {
          owner.channel.emplace(address, rpc::Access::from_environment(), recovery_timeout);
          description = rpc::ask(*owner.channel, rpc::kCommand, describe, check);
        },
        check);
    if (description.server_id() == self.server_id()) owner.channel.reset();
    adopt(std::move(owner), description);
  }
  adopt({std::nullopt, "this server"}, self);
  if (unowned() != owner_of_.end()) {
    fail(ErrorCode::kUnavailable,
         "no server holds partition {} other than as a replica (other servers asked: {})",
         unowned() - owner_of_.begin(), join(addresses));
  }
}

void Placement::adopt(Owner owner, const v1::ShardReply& description) {
  for (const uint32_t part : description.partitions()) {
    if (owner_of_.at(part) != kNoOwner) continue;
    owner_of_[part] = owners_.size();
    owner.partitions.push_back(part);
  }
  if (owner.partitions.empty()) return;
  if (!owner.channel) this_server_ = owners_.size();
  owners_.push_back(std::move(owner));
}

std::string Placement::partitioning_id(const Book& book) const {
  return book ? book->manifest().partitioning_id : any_version_of(own_.identity().partitioning);
}

rpc::Channel Placement::channel(uint32_t owner) {
  const std::lock_guard lock(mutex_);
  return *owners_[owner].channel;
}

void Placement::persist(const std::function<void()>& action, const InterruptCheck& check) {
  for (rpc::Outage outage(recovery_timeout_);;) {
    try {
      return action();
    } catch (const Error& error) {
      if (!error.connection_failed()) throw;
      outage.pause_after(error, check);
    }
    const std::lock_guard lock(mutex_);
    for (Owner& owner : owners_) {
      if (owner.channel) *owner.channel = owner.channel->renewed();
    }
  }
}

// `finish` gets each owner's call, or null for this server. This server is finished first, so that
// it works while the other calls are in flight.
void Placement::send_to_all(
    v1::ShardCommand command, const rpc::CallOptions& options,
    const std::function<void(uint32_t, const v1::ShardCommand&, rpc::Call*)>& finish) {
  command.set_id(random_hex());
  const auto for_owner = [&](uint32_t owner) -> const v1::ShardCommand& {
    const std::vector<uint32_t>& partitions = owners_[owner].partitions;
    command.mutable_partitions()->Assign(partitions.begin(), partitions.end());
    return command;
  };
  std::map<uint32_t, rpc::Call> calls;
  for (uint32_t owner = 0; owner < owner_count(); ++owner) {
    if (!is_this_server(owner))
      calls.try_emplace(owner, channel(owner), rpc::kCommand, for_owner(owner), options);
  }
  for (uint32_t owner = 0; owner < owner_count(); ++owner) {
    if (is_this_server(owner)) finish(owner, for_owner(owner), nullptr);
  }
  for (auto& [owner, call] : calls) finish(owner, for_owner(owner), &call);
}

std::vector<v1::ShardReply> Placement::broadcast(v1::ShardCommand command, const Book& book) {
  command.set_partitioning_id(partitioning_id(book));
  std::vector<v1::ShardReply> replies(owner_count());
  std::optional<Error> failure;
  send_to_all(std::move(command), {},
              [&](uint32_t owner, const v1::ShardCommand& own_command, rpc::Call* call) {
                const auto await = [&] {
                  std::optional<rpc::Call> again;
                  rpc::Call* const first = std::exchange(call, nullptr);
                  if (!first) again.emplace(channel(owner), rpc::kCommand, own_command);
                  replies[owner] = parse<v1::ShardReply>((first ? *first : *again).wait());
                };
                // After one failure, unreachable servers are not retried.
                try {
                  if (!call) {
                    replies[owner] = own_.run(own_command, book);
                  } else {
                    failure ? await() : persist(await, never_interrupt);
                  }
                } catch (const std::exception& exception) {
                  if (!failure) failure = Error(as_error(exception).code(), exception.what());
                }
              });
  if (failure) throw Error(*failure);
  return replies;
}

void Placement::tell_those_in_reach(v1::ShardCommand command) {
  command.set_partitioning_id(partitioning_id(nullptr));
  send_to_all(std::move(command), {.timeout = kClearingUpTimeout},
              [&](uint32_t owner, const v1::ShardCommand& own_command, rpc::Call* call) {
                try {
                  call ? void(call->wait()) : void(own_.run(own_command, nullptr));
                } catch (const std::exception& exception) {
                  spdlog::debug("{} did not clear up: {}", label(owner), exception.what());
                }
              });
}

}  // namespace graphfeed::tables
