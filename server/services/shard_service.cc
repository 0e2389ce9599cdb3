#include "graphfeed/server/services/shard_service.h"

#include "graphfeed/proto/rpc/table_methods.h"

namespace graphfeed {
namespace {

tables::HeldRows receive(const v1::Table& table, uint64_t count, const Served& call) {
  const uint64_t row_bytes = tables::rows_of(table).row_bytes();
  return tables::receive_rows(tables::receive_payload(*call, count * row_bytes), count, row_bytes);
}

}  // namespace

void serve_shards(CallDispatcher& calls, std::optional<tables::TableHost>& host) {
  using Rows = v1::ShardRowsRequest;
  calls.serve(rpc::kCoordinate, Caller::kTrainer, [&host](const auto& request, const Served& call) {
    call->reply(serialize(host->coordinate_here(call->book(), request, call->while_wanted())));
  });
  calls.serve(rpc::kCommand, Caller::kTrainer, [&host](const auto& command, const Served& call) {
    call->reply(serialize(host->commands().run(command, call->book())));
  });
  calls.serve(rpc::kReadRows, Caller::kTrainer, [&host](const Rows& request, const Served& call) {
    const auto shard = host->store().find(request.table());
    v1::ShardReply head;
    head.set_generation(shard->generation());
    call->reply(
        serialize(head),
        tables::send_rows(shard,
                          shard->find_rows(call->book(), rpc::unpack<NodeIndex>(request.nodes()))));
  });
  calls.serve(rpc::kWriteRows, Caller::kTrainer, [&host](const Rows& request, const Served& call) {
    const auto nodes = rpc::unpack<NodeIndex>(request.nodes());
    const tables::HeldRows values = receive(request.table(), nodes.size(), call);
    const auto shard = host->store().find(request.table());
    shard->write(shard->find_rows(call->book(), nodes), values.addresses, call->while_wanted());
    call->reply({});
  });
  calls.serve(rpc::kStageRows, Caller::kTrainer, [&host](const Rows& request, const Served& call) {
    const auto nodes = rpc::unpack<NodeIndex>(request.nodes());
    host->store().stage(call->book(), request.table(), request.rule(), request.source(), nodes,
                        receive(request.table(), nodes.size(), call));
    call->reply({});
  });
}

}  // namespace graphfeed
