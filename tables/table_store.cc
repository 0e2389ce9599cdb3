#include "graphfeed/tables/table_store.h"

#include <spdlog/spdlog.h>

#include "graphfeed/common/error.h"
#include "graphfeed/common/escaping.h"
#include "graphfeed/common/text.h"

namespace graphfeed::tables {

TableStore::TableStore(Ledger ledger, std::string address)
    : address_(std::move(address)), ledger_(std::move(ledger)) {
  for (const auto& [key, info] : ledger_.tables()) {
    losses_[key] = std::format("the server at {} has restarted", address_);
    spdlog::warn("{} of the job {} was lost in a restart; {}", label_of(info.table()),
                 quote(info.table().job()),
                 info.last_checkpoint().empty()
                     ? "it has no checkpoint"
                     : "its last checkpoint is " + quote(info.last_checkpoint()));
  }
}

const v1::TableInfo* TableStore::listed(const v1::Table& table) const {
  const auto found = ledger_.tables().find(key_of(table));
  const bool same = found != ledger_.tables().end() && found->second.table().id() == table.id();
  return same ? &found->second : nullptr;
}

std::shared_ptr<Shard> TableStore::find(const v1::Table& table) const {
  const std::lock_guard lock(mutex_);
  const v1::TableInfo* info = listed(table);
  if (!info) {
    fail(ErrorCode::kTableLost,
         "{} is not at the server at {}: it has been dropped, or that server has been replaced",
         label_of(table), address_);
  }
  if (const auto loss = losses_.find(key_of(table)); loss != losses_.end()) {
    v1::TableInfo lost = *info;
    lost.set_lost_reason(loss->second);
    fail_lost(lost);
  }
  if (!have_same_rows(table, info->table())) {
    refuse("{} has {}, and the call is for {}", label_of(table), describe_rows(info->table()),
           describe_rows(table));
  }
  return shards_.at(key_of(table));
}

TableStore::Trained TableStore::find_with_state(const v1::Table& table,
                                                const v1::UpdateRule& rule) const {
  check_state(table, rule);
  Trained found{find(table)};
  for (const v1::Table& state : rule.state()) found.state.push_back(find(state));
  return found;
}

std::string TableStore::last_checkpoint(const v1::Table& table) const {
  const std::lock_guard lock(mutex_);
  return listed(table) ? listed(table)->last_checkpoint() : "";
}

void TableStore::survey(const std::string& job, v1::ShardReply& reply) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, info] : ledger_.tables()) {
    if (info.table().job() != job) continue;
    v1::ShardState& state = *reply.add_tables();
    *state.mutable_info() = info;
    shards_.contains(key) ? shards_.at(key)->describe(state)
                          : state.mutable_info()->set_lost_reason(losses_.at(key));
  }
}

void TableStore::add_status(v1::StatusReply& status) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, info] : ledger_.tables()) {
    v1::StatusReply::Table& table = *status.add_tables();
    table.set_name(info.table().name());
    table.set_node_type(owner_of(info.table()));
    table.set_job(info.table().job());
    table.set_last_checkpoint(printable(info.last_checkpoint()));
    table.set_lost(!shards_.contains(key));
    if (table.lost()) continue;
    table.set_rows(shards_.at(key)->row_count());
    table.set_bytes(shards_.at(key)->byte_count());
  }
}

// In the next three, a removed shard is freed after the lock is released, since that is slow.

void TableStore::put(const v1::Table& table, std::shared_ptr<Shard> shard,
                     const std::string& checkpoint) {
  v1::TableInfo info;
  *info.mutable_table() = table;
  info.set_last_checkpoint(checkpoint);
  if (const auto initializer = shard->initializer()) *info.mutable_initializer() = *initializer;
  const std::lock_guard lock(mutex_);
  ledger_.record(info);
  losses_.erase(key_of(table));
  shards_[key_of(table)].swap(shard);
}

void TableStore::lose(const v1::Table& table, const std::string& loss) {
  decltype(shards_)::node_type given_up;
  const std::lock_guard lock(mutex_);
  if (!listed(table)) return;
  given_up = shards_.extract(key_of(table));
  losses_.try_emplace(key_of(table), loss);
}

void TableStore::drop(const v1::Table& table) {
  decltype(shards_)::node_type given_up;
  const std::lock_guard lock(mutex_);
  ledger_.erase(table);
  given_up = shards_.extract(key_of(table));
  losses_.erase(key_of(table));
  std::erase_if(staged_, [&](const auto& entry) { return entry.first.first == table.id(); });
}

void TableStore::drop_all() {
  std::unique_lock lock(mutex_);
  const auto listed = ledger_.tables();
  lock.unlock();
  for (const auto& [key, info] : listed) drop(info.table());
}

void TableStore::note_checkpoint(const v1::Table& table, const std::string& checkpoint) {
  const std::lock_guard lock(mutex_);
  if (!listed(table) || listed(table)->last_checkpoint() == checkpoint) return;
  v1::TableInfo info = *listed(table);
  info.set_last_checkpoint(checkpoint);
  ledger_.record(info);
}

void TableStore::adopt_initializer(const v1::Table& table, const v1::Initializer& initializer) {
  const std::lock_guard lock(mutex_);
  if (!listed(table) || !shards_.contains(key_of(table))) return;
  v1::TableInfo info = *listed(table);
  *info.mutable_initializer() = initializer;
  ledger_.record(info);
  shards_.at(key_of(table))->set_initializer(initializer);
}

void TableStore::stage(const Book& book, const v1::Table& table, const v1::UpdateRule& rule,
                       const v1::GradientSource& source, std::span<const NodeIndex> nodes,
                       HeldRows values) {
  const std::shared_ptr<Shard> shard = find_with_state(table, rule).shard;
  if (rows_of(table).dtype != DType::kFloat32)
    refuse("{} has {}, and only float32 can be learnt", label_of(table), describe_rows(table));
  shard->prepare(rpc::optimizer_of(rule));
  Staged fresh{source.sequence(), source.presence(), shard->find_rows(book, nodes),
               std::move(values)};
  const std::lock_guard lock(mutex_);
  Staged& staged = staged_[{table.id(), source.member()}];
  // An abandoned call may still arrive after the next one.
  if (std::pair(fresh.sequence, fresh.presence) >= std::pair(staged.sequence, staged.presence))
    std::swap(staged, fresh);
}

TableStore::Staged TableStore::find_staged(const v1::Table& table, const v1::GradientSource& source,
                                           bool keep) {
  const std::lock_guard lock(mutex_);
  const auto entry = staged_.find({table.id(), source.member()});
  if (entry == staged_.end() || entry->second.sequence != source.sequence()) {
    fail(ErrorCode::kInternal, "gradients for {} are missing at the server at {}", label_of(table),
         address_);
  }
  if (keep) return entry->second;
  return std::move(staged_.extract(entry).mapped());
}

TableStore::StepGradients TableStore::gradients_of(const v1::ShardCommand::Apply::Update& update,
                                                   bool keep) {
  StepGradients all;
  for (const v1::GradientSource& source : update.sources()) {
    const Staged staged = find_staged(update.table(), source, keep);
    all.owners.push_back(staged.values.owner);
    for (size_t i = 0; i < staged.rows.size(); ++i)
      all.gradients.push_back({staged.rows[i], staged.values.addresses[i]});
  }
  return all;
}

void TableStore::apply(const v1::ShardCommand::Apply& step) {
  for (const auto& update : step.updates()) {
    const auto [shard, state] = find_with_state(update.table(), update.rule());
    StepGradients taken = gradients_of(update, /*keep=*/false);
    shard->apply(update.rule(), step.world_size(), std::move(taken.gradients), state);
  }
}

void TableStore::rehearse(const v1::ShardCommand::Apply& step) {
  for (const auto& update : step.updates()) {
    const auto [shard, state] = find_with_state(update.table(), update.rule());
    StepGradients kept = gradients_of(update, /*keep=*/true);
    shard->rehearse(update.rule(), step.world_size(), std::move(kept.gradients), state);
  }
}

void TableStore::discard_staged(const v1::Attendance& attendance) {
  const std::lock_guard lock(mutex_);
  std::erase_if(staged_, [&](const auto& entry) {
    return entry.first.second == attendance.member() &&
           entry.second.presence <= attendance.presence();
  });
}

}  // namespace graphfeed::tables
