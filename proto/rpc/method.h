#pragma once

#include <google/protobuf/message_lite.h>

#include <string>

#include "graphfeed/common/error.h"

namespace graphfeed {

template <typename Message>
Message parse(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) {
    refuse("{} bytes are not a valid {}", bytes.size(), std::string(message.GetTypeName()));
  }
  return message;
}

// Both throw for a size over kMaxRequestBytes.
void check_request_size(uint64_t bytes);
std::string serialize(const google::protobuf::MessageLite& message);

namespace rpc {

// A gRPC method, with its types. `Reply` is the type of the head: the first reply.
template <typename Request, typename Reply>
struct Method {
  const char* path;
};

}  // namespace rpc
}  // namespace graphfeed
