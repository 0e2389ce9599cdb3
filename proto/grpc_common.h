#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <string>

#include "graphfeed/common/error.h"

// What rpc_client.cc and rpc_server.cc share. No other file includes gRPC.
namespace graphfeed::rpc {

inline constexpr const char* kTokenHeader = "authorization";
inline constexpr const char* kTokenScheme = "Bearer ";

grpc::Status to_status(const Error& error);
Error to_error(const grpc::Status& status, const std::string& address);

grpc::ByteBuffer to_buffer(std::string bytes);
std::string to_string(const grpc::ByteBuffer& buffer);

}  // namespace graphfeed::rpc
