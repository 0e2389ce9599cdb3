#pragma once

#include <string>

#include "graphfeed/common/error.h"
#include "graphfeed/common/schema.h"
#include "graphfeed/proto/control.pb.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/proto/rpc/method.h"
#include "graphfeed/shm/batch_cost.h"
#include "graphfeed/shm/batch_schema.h"
#include "graphfeed/shm/ring_geometry.h"

// Conversions between protobuf messages and the plain structs that the rest of the code uses.
namespace graphfeed {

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
