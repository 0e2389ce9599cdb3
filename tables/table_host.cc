#include "graphfeed/tables/table_host.h"

#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/table_methods.h"

namespace graphfeed::tables {
namespace {

Ledger open_ledger(const ShardCommands::Identity& identity, UniqueFd file) {
  if (file) return Ledger(std::move(file));
  // The identity leaves out the port, so that a server restarted on another port finds the ledger.
  Checksum holdings;
  holdings.add(std::as_bytes(std::span(identity.partitioning)));
  holdings.add(std::as_bytes(std::span(identity.primary_partitions)));
  return {identity.storage.folder, holdings.to_hex()};
}

}  // namespace

TableHost::TableHost(Setup setup, UniqueFd ledger)
    : setup_(std::move(setup)),
      store_(open_ledger(setup_.identity, std::move(ledger)), setup_.address),
      commands_(store_, setup_.identity) {}

Placement& TableHost::placement(const InterruptCheck& check) {
  if (const std::lock_guard lock(mutex_); placement_) return *placement_;
  auto found = std::make_unique<Placement>(commands_, setup_.peers, setup_.recovery_timeout, check);
  const std::lock_guard lock(mutex_);
  if (!placement_)
    coordinator_.emplace(store_, *(placement_ = std::move(found)), setup_.identity.file_roots);
  return *placement_;
}

RowRouter TableHost::router(const Book& book, const v1::Table& table,
                            std::span<const NodeIndex> nodes, const InterruptCheck& check) {
  return {book, store_, placement(check), table, nodes};
}

v1::TablesReply TableHost::coordinate(const Book& book, v1::CoordinatorRequest request,
                                      const InterruptCheck& check) {
  Placement& owners = placement(check);
  if (owners.is_this_server(owners.coordinator())) return coordinate_here(book, request, check);
  request.set_partitioning_id(owners.partitioning_id(book));
  v1::TablesReply reply;
  owners.persist(
      [&] {
        reply = rpc::ask(owners.channel(owners.coordinator()), rpc::kCoordinate, request, check);
      },
      check);
  return reply;
}

v1::TablesReply TableHost::coordinate_here(const Book& book, const v1::CoordinatorRequest& request,
                                           const InterruptCheck& check) {
  if (const Placement& owners = placement(check); !owners.is_this_server(owners.coordinator()))
    refuse("the servers disagree on who owns partition 0; give them the same list of hosts");
  return coordinator_->run(book, request, [&] {
    try {
      check();
      return false;
    } catch (const Error&) {
      return true;
    }
  });
}

void TableHost::drop_all() {
  std::unique_lock lock(mutex_);
  Coordinator* const coordinator = coordinator_ ? &*coordinator_ : nullptr;
  lock.unlock();
  if (coordinator) coordinator->wait_until_idle();
  store_.drop_all();
}

}  // namespace graphfeed::tables
