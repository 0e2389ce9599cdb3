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

void check_range(const char* option, int64_t value, int64_t least, int64_t most);

// Refuses an option or a choice of a later release, which would otherwise be ignored.
void check_known(const google::protobuf::Message& options);

// The relation that the options, the folder or its name make the reverse of this one.
std::optional<uint32_t> known_reverse(const Schema& graph, const v1::RegisterLoaderRequest& options,
                                      uint32_t relation);

// Refuses the first option whose flag is set, after `subject`, such as "walks take no".
void refuse_any(const char* subject, std::initializer_list<std::pair<bool, const char*>> options);

// Makes a sampler's schema that of one request's batch. Throws if the request is wrong.
void apply_link_request(const Schema& graph, const v1::BatchRequest& request, BatchSchema& batch);

// Without the lists, which may be long and which a plan has in resolved form.
v1::RegisterLoaderRequest without_lists(const v1::RegisterLoaderRequest& options);

}  // namespace graphfeed
