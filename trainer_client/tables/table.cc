#include "graphfeed/trainer_client/tables/table.h"

#include <algorithm>

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/table_methods.h"
#include "graphfeed/trainer_client/tables/table_calls.h"

namespace graphfeed::client {
namespace {

v1::TableRowsRequest rows_request(Connection::Session& session, const v1::Table& table,
                                  std::span<const int64_t> ids) {
  check_request_size(ids.size_bytes());
  v1::TableRowsRequest request;
  request.set_partitioning_id(session.tables_version());
  *request.mutable_table() = table;
  request.set_ids(rpc::pack(ids));
  return request;
}

std::vector<TableInfo> tables_in(const v1::TablesReply& reply) {
  std::vector<TableInfo> tables;
  for (const v1::TableInfo& info : reply.tables()) tables.push_back(table_info(info));
  return tables;
}

bool drop_named(Connection::Session& session, const v1::Table& table, const InterruptCheck& check) {
  v1::DropTableRequest request;
  *request.mutable_table() = table;
  return !call(session, rpc::kDropTable, request, check).tables().empty();
}

}  // namespace

Table::Table(const std::shared_ptr<Connection>& connection, const std::string& name,
             const TableOptions& options, const InterruptCheck& check)
    : link_(connection->link()) {
  open(name, options, {.init = Init::kZeros}, check);
}

Table::Table(const std::shared_ptr<Connection>& connection, const std::string& name, int64_t dim,
             const EmbeddingOptions& options, const InterruptCheck& check)
    : link_(connection->link()) {
  open(name, {std::vector{dim}, DType::kFloat32, options.type, options.relation}, options, check);
}

void Table::open(const std::string& name, const TableOptions& options,
                 const EmbeddingOptions& values, const InterruptCheck& check) {
  const auto session = connection()->session();
  v1::OpenTableRequest request;
  v1::Table& wanted = *request.mutable_table() = name_table(*session, name, options);
  if (options.dtype) wanted.set_dtype(name_of(*options.dtype));
  if (options.shape)
    wanted.mutable_row_shape()->Assign(options.shape->begin(), options.shape->end());
  request.set_has_shape(options.shape.has_value());
  request.mutable_initializer()->set_kind(static_cast<v1::Initializer::Kind>(values.init));
  request.mutable_initializer()->set_scale(values.scale);
  const std::shared_ptr<Connection> refreshed = connection();
  const Schema& graph = refreshed->schema();
  request.mutable_initializer()->set_seed(values.seed.value_or(
      options.relation ? graph.node_types.size() + graph.find_relation(*options.relation)
                       : graph.find_node_type(options.type)));

  const v1::TablesReply reply = call(*session, rpc::kOpenTable, request, check);
  if (reply.tables().empty()) rpc::fail_too_short();
  const TableInfo info = table_info(reply.tables(0));
  if (options.relation && !info.relation) refuse("this server has no tables of edges; upgrade it");
  message_ = std::make_shared<v1::Table>(reply.tables(0).table());
  schema_ = {info.name, info.dtype, info.row_shape};
  type_ = info.type;
  relation_ = info.relation;
}

void Table::check_rows(const char* what, uint64_t count, DType dtype,
                       const std::vector<int64_t>& shape) const {
  if (dtype == schema_.dtype && shape == schema_.shape_for(count)) return;
  refuse("table {}: the {} are {} of shape {}, and {} IDs need {} of shape {}", quote(schema_.name),
         what, name_of(dtype), format_shape(shape), count, name_of(schema_.dtype),
         format_shape(schema_.shape_for(count)));
}

std::pair<Array, Generations> Table::look_up(std::span<const int64_t> ids,
                                             const InterruptCheck& check) const {
  const auto session = connection()->session();
  v1::TableRowsRequest request = rows_request(*session, *message_, ids);
  const uint64_t bytes = ids.size() * schema_.row_bytes();
  static const uint64_t kLargest = memory_limit();
  if (bytes > kLargest) {
    fail(ErrorCode::kResourceExhausted,
         "a read of {} is over the limit of {}, this process's own memory; read in pieces",
         format_bytes(bytes), format_bytes(kLargest));
  }
  std::shared_ptr<RowBuffer> buffer;
  v1::TablesReply reply;
  session->server->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        buffer = session->buffers->take(bytes);
        request.set_memory(buffer->lent_as());
        rpc::PayloadReader reader;
        if (request.memory().empty()) reader.expect(buffer->bytes().first(bytes));
        buffer->hand_over();
        reply = call_once(*session, channel, rpc::kReadTable, request,
                          {.on_payload = reader.sink()}, waiting);
        buffer->take_back();
        reader.finish();
      },
      check);
  buffer->deliver();
  return {Array{schema_.dtype, schema_.shape_for(ids.size()), buffer->bytes().data(), buffer},
          Generations(reply.generations().begin(), reply.generations().end())};
}

void Table::write(std::span<const int64_t> ids, const Array& rows,
                  const InterruptCheck& check) const {
  check_rows("rows", ids.size(), rows.dtype, rows.shape);
  const auto session = connection()->session();
  v1::TableRowsRequest request = rows_request(*session, *message_, ids);
  const std::shared_ptr<RowBuffer> buffer = session->buffers->take(rows.byte_count());
  const std::span<std::byte> copy = buffer->bytes().first(rows.byte_count());
  std::ranges::copy(rows.bytes(), copy.begin());
  session->server->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        request.set_memory(buffer->lent_as());
        rpc::CallOptions options;
        if (request.memory().empty()) options.upload = rpc::payload_of({copy}, buffer);
        buffer->hand_over();
        call_once(*session, channel, rpc::kWriteTable, request, options, waiting);
        buffer->take_back();
      },
      check);
}

void Table::export_to(const std::string& path, const InterruptCheck& check) const {
  v1::ExportTableRequest request;
  *request.mutable_table() = *message_;
  request.set_path(absolute_path("the file", path));
  call(*connection()->session(), rpc::kExportTable, request, check);
}

void Table::drop(const InterruptCheck& check) const {
  drop_named(*connection()->session(), *message_, check);
}

std::vector<TableInfo> list_tables(const Connection& connection, const InterruptCheck& check) {
  const auto session = connection.session();
  v1::ListTablesRequest request;
  request.set_job(session->job);
  return tables_in(call(*session, rpc::kListTables, request, check));
}

bool drop_table(const Connection& connection, const std::string& name, const TableOptions& owner,
                const InterruptCheck& check) {
  const auto session = connection.session();
  return drop_named(*session, name_table(*session, name, owner), check);
}

SaveResult save_tables(const Connection& connection, const std::string& folder,
                       const std::vector<std::string>& names, const std::string& state,
                       const InterruptCheck& check) {
  const auto session = connection.session();
  v1::CheckpointRequest request = checkpoint_request(*session, folder, names);
  within("the state", [&] { check_request_size(state.size()); });
  request.set_state(state);
  return {call(*session, rpc::kSaveTables, std::move(request), check).split_over_hosts()};
}

Checkpoint load_tables(const Connection& connection, const std::string& folder,
                       const std::vector<std::string>& names, const InterruptCheck& check,
                       MissingRows missing) {
  const auto session = connection.session();
  v1::CheckpointRequest request = checkpoint_request(*session, folder, names);
  request.set_init_missing(missing == MissingRows::kInit);
  const v1::TablesReply reply = call(*session, rpc::kLoadTables, request, check);
  return {tables_in(reply), reply.state()};
}

}  // namespace graphfeed::client
