#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <string>

#include "graphfeed/common/error.h"

// What rpc_client.cc and rpc_server.cc share. No other file includes gRPC.
namespace graphfeed::rpc {

// A client pings a silent server this often during a call, and gives it this long to answer.
inline constexpr int kKeepaliveMs = 10'000;
inline constexpr int kKeepaliveTimeoutMs = 20'000;

inline constexpr const char* kTokenHeader = "authorization";
inline constexpr const char* kTokenScheme = "Bearer ";

grpc::Status to_status(const Error& error);
Error to_error(const grpc::Status& status, const std::string& address);

grpc::ByteBuffer to_buffer(std::string bytes);
std::string to_string(const grpc::ByteBuffer& buffer);

}  // namespace graphfeed::rpc
