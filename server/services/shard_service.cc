#include "graphfeed/server/services/shard_service.h"

#include "graphfeed/proto/rpc/table_methods.h"

namespace graphfeed {
namespace {

tables::HeldRows receive(const v1::Table& table, uint64_t count, const BlockingCall& call) {
  const uint64_t row_bytes = tables::rows_of(table).row_bytes();
  return tables::receive_rows(tables::receive_payload(*call.responder, count * row_bytes), count,
                              row_bytes);
}

}  // namespace

void serve_shards(const VersionedHandlers& handlers, BlockingCalls& calls,
                  std::optional<tables::TableHost>& host) {
  using Rows = v1::ShardRowsRequest;
  calls.serve(handlers, rpc::kCoordinate, [&host](const auto& request, const BlockingCall& call) {
    call.responder->reply(serialize(host->coordinate_here(call.book, request, call.check)));
  });
  calls.serve(handlers, rpc::kCommand, [&host](const auto& command, const BlockingCall& call) {
    call.responder->reply(serialize(host->commands().run(command, call.book)));
  });
  calls.serve(handlers, rpc::kReadRows, [&host](const Rows& request, const BlockingCall& call) {
    const auto shard = host->store().find(request.table());
    v1::ShardReply head;
    head.set_generation(shard->generation());
    call.responder->reply(
        serialize(head),
        tables::send_rows(shard,
                          shard->find_rows(call.book, rpc::unpack<NodeIndex>(request.nodes()))));
  });
  calls.serve(handlers, rpc::kWriteRows, [&host](const Rows& request, const BlockingCall& call) {
    const auto nodes = rpc::unpack<NodeIndex>(request.nodes());
    const tables::HeldRows values = receive(request.table(), nodes.size(), call);
    const auto shard = host->store().find(request.table());
    shard->write(shard->find_rows(call.book, nodes), values.addresses, call.check);
    call.responder->reply({});
  });
  calls.serve(handlers, rpc::kStageRows, [&host](const Rows& request, const BlockingCall& call) {
    const auto nodes = rpc::unpack<NodeIndex>(request.nodes());
    host->store().stage(call.book, request.table(), request.rule(), request.source(), nodes,
                        receive(request.table(), nodes.size(), call));
    call.responder->reply({});
  });
}

}  // namespace graphfeed
