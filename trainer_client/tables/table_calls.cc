#include "graphfeed/trainer_client/tables/table_calls.h"

#include "graphfeed/common/os/object_store.h"
#include "graphfeed/proto/convert.h"

namespace graphfeed::client {

v1::Table name_table(const Connection::Session& session, const std::string& name,
                     const TableOptions& owner) {
  if (!is_utf8(name) || !is_utf8(owner.type)) refuse("a table's name or type is not UTF-8");
  v1::Table table;
  table.set_job(session.job);
  table.set_name(name);
  table.set_node_type(owner.type);
  if (owner.relation) *table.mutable_relation() = to_message(*owner.relation);
  return table;
}

TableInfo table_info(const v1::TableInfo& message) {
  const v1::Table& table = message.table();
  const auto dtype = find_dtype(table.dtype());
  if (!dtype) fail(ErrorCode::kDamagedData, "the dtype {} is unknown", quote(table.dtype()));
  return {table.name(),
          table.node_type(),
          *dtype,
          {table.row_shape().begin(), table.row_shape().end()},
          {message.steps().begin(), message.steps().end()},
          message.last_checkpoint(),
          message.lost_reason(),
          table.has_relation() ? std::optional(from_message(table.relation())) : std::nullopt};
}

v1::CheckpointRequest checkpoint_request(const Connection::Session& session,
                                         const std::string& folder,
                                         const std::vector<std::string>& names) {
  v1::CheckpointRequest request;
  request.set_job(session.job);
  request.set_caller(session.client_id);
  request.set_folder(absolute_path("the checkpoint", folder));
  for (const std::string& name : names) request.add_names(name_table(session, name).name());
  return request;
}

std::string absolute_path(const char* what, const std::string& path) {
  if (path.empty()) refuse("the name of {} is empty", what);
  return absolute_or_url(path);
}

}  // namespace graphfeed::client
