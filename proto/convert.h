#pragma once

#include <string>

#include "graphfeed/common/batch_cost.h"
#include "graphfeed/common/batch_schema.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/ring_geometry.h"
#include "graphfeed/common/schema.h"
#include "graphfeed/proto/control.pb.h"
#include "graphfeed/proto/graphfeed.pb.h"

// Between messages and the plain structs that the rest of the code uses.
namespace graphfeed {

template <typename Message>
Message parse(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) {
    refuse("{} bytes are not a valid {}", bytes.size(), std::string(message.GetTypeName()));
  }
  return message;
}

// Both throw past the limit on requests.
void check_request_size(uint64_t bytes);
std::string serialize(const google::protobuf::MessageLite& message);

v1::Schema to_message(const Schema& schema);
Schema from_message(const v1::Schema& message);

v1::BatchSchema to_message(const BatchSchema& schema);
BatchSchema from_message(const v1::BatchSchema& message);

v1::BatchCost to_message(const BatchCost& cost);
BatchCost from_message(const v1::BatchCost& message);

v1::RelationName to_message(const RelationName& name);
RelationName from_message(const v1::RelationName& message);

v1::RingGeometry to_message(const RingGeometry& geometry);
RingGeometry from_message(const v1::RingGeometry& message);

v1::Failure to_message(const Error& error);
Error from_message(const v1::Failure& message);

}  // namespace graphfeed
