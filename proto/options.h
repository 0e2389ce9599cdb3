#pragma once

#include <string>

#include "graphfeed/common/schema.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/shm/batch_schema.h"

// What clients, servers and samplers all know of a loader's options. A new one needs no code here.
namespace graphfeed {

// For errors, such as `loader "train"`.
std::string label_of(const v1::RegisterLoaderRequest& options);

// As users write it, such as "in_batch".
std::string choice_name(const google::protobuf::EnumValueDescriptor& choice);

// Refuses an option or a choice of a later release, which would otherwise be ignored.
void check_known(const google::protobuf::Message& options);

// Makes a sampler's schema that of one request's batch. Throws if the request is wrong.
void apply_link_request(const Schema& graph, const v1::BatchRequest& request, BatchSchema& batch);

// Without the lists, which may be long and which a plan has in resolved form.
v1::RegisterLoaderRequest without_lists(const v1::RegisterLoaderRequest& options);

}  // namespace graphfeed
