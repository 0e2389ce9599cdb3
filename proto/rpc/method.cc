#include "graphfeed/proto/rpc/method.h"

#include "graphfeed/common/text.h"
#include "graphfeed/proto/limits.h"

namespace graphfeed {

void check_request_size(uint64_t bytes) {
  if (bytes <= kMaxRequestBytes) return;
  fail(ErrorCode::kResourceExhausted,
       "a request of {} bytes is over the limit of {}; give seeds as a mask, or read in pieces",
       bytes, format_bytes(kMaxRequestBytes));
}

std::string serialize(const google::protobuf::MessageLite& message) {
  check_request_size(message.ByteSizeLong());
  return message.SerializeAsString();
}

}  // namespace graphfeed
