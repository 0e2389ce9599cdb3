#pragma once

#include <functional>

#include "graphfeed/proto/tables.pb.h"
#include "graphfeed/trainer_client/session.h"
#include "graphfeed/trainer_client/tables/table_options.h"

// Helpers for the calls on tables. Internal to this library.
namespace graphfeed::client {

// Makes one attempt at a call.
template <typename Request>
v1::TablesReply call_once(Connection::Session& session, const rpc::Channel& channel,
                          rpc::Method<Request, v1::TablesReply> method, const Request& request,
                          rpc::CallOptions options, const InterruptCheck& check) {
  v1::TablesReply reply = rpc::ask(channel, method, request, check, std::move(options));
  session.buffers->set_socket(reply.memory_socket());
  return reply;
}

// Makes a call that carries no rows, and retries it if the connection fails.
template <typename Request>
v1::TablesReply call(Connection::Session& session, rpc::Method<Request, v1::TablesReply> method,
                     Request request, const InterruptCheck& check) {
  request.set_partitioning_id(session.tables_version());
  v1::TablesReply reply;
  session.server->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        reply = call_once(session, channel, method, request, {}, waiting);
      },
      check);
  return reply;
}

// Builds the message that names a table. Only the type and the relation of `owner` are used.
v1::Table name_table(const Connection::Session& session, const std::string& name,
                     const TableOptions& owner = {});
TableInfo table_info(const v1::TableInfo& message);
v1::CheckpointRequest checkpoint_request(const Connection::Session& session,
                                         const std::string& folder,
                                         const std::vector<std::string>& names);
// Makes a path absolute, since servers have different working directories.
std::string absolute_path(const char* what, const std::string& path);

}  // namespace graphfeed::client
