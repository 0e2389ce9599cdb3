#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <string>

#include "graphfeed/common/error.h"
#include "graphfeed/proto/rpc/framing.h"

// Code that client.cc and server.cc share. Besides these and name_lookup, no file includes gRPC.
namespace graphfeed::rpc {

inline constexpr const char* kTokenHeader = "authorization";
inline constexpr const char* kJobHeader = "graphfeed-job-bin";
inline constexpr const char* kTokenScheme = "Bearer ";

grpc::Status to_status(const Error& error);
Error to_error(const grpc::Status& status, const std::string& address);

grpc::ByteBuffer to_buffer(std::string bytes);
std::string to_string(const grpc::ByteBuffer& buffer);

// borrow() wraps a payload chunk as a message, and unframe() gives `take` the pieces of a received
// message. Neither copies.
grpc::ByteBuffer borrow(Chunk chunk);
void unframe(const grpc::ByteBuffer& message, const std::function<void(Chunk)>& take);

}  // namespace graphfeed::rpc
