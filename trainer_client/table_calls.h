#pragma once

#include <functional>

#include "graphfeed/proto/tables.pb.h"
#include "graphfeed/trainer_client/connection_link.h"
#include "graphfeed/trainer_client/table_options.h"

// What the calls on tables share, for this library's own use.
namespace graphfeed::client {

// One try of a call.
v1::TablesReply call_once(Connection::Link& link, const rpc::Channel& channel, const char* method,
                          const google::protobuf::MessageLite& request, rpc::CallOptions options,
                          const InterruptCheck& check);

// For a call without rows. It is made again if the link fails.
template <typename Request>
v1::TablesReply call(Connection::Link& link, const char* method, Request request,
                     const InterruptCheck& check) {
  request.set_partitioning_id(link.server->description().partitioning_id());
  v1::TablesReply reply;
  link.server->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        reply = call_once(link, channel, method, request, {}, waiting);
      },
      check);
  return reply;
}

v1::Table name_table(const Connection::Link& link, const std::string& name,
                     const std::string& type);
TableInfo table_info(const v1::TableInfo& message);
// Servers have working folders of their own.
std::string absolute_path(const char* what, const std::string& path);

}  // namespace graphfeed::client
