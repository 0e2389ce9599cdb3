#pragma once

#include <string>

#include "graphfeed/common/schema.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/shm/batch_schema.h"

// Functions on a loader's options that clients, servers and samplers share. A new option needs no
// code here.
namespace graphfeed {

// For errors, such as `loader "train"`.
std::string label_of(const v1::RegisterLoaderRequest& options);

// An enum value as users write it, such as "in_batch".
std::string choice_name(const google::protobuf::EnumValueDescriptor& choice);

void check_range(const char* option, int64_t value, int64_t least, int64_t most);

// Rejects an option or enum value from a later release, which protobuf would silently ignore.
void check_known(const google::protobuf::Message& options);

// The reverse of `relation`, if the options, the partition folder or the relations' names give one.
std::optional<uint32_t> known_reverse(const Schema& graph, const v1::RegisterLoaderRequest& options,
                                      uint32_t relation);

// Throws for the first option whose flag is set. The message is `subject`, such as "walks take no",
// and then the option's name.
void refuse_any(const char* subject, std::initializer_list<std::pair<bool, const char*>> options);

// Adapts `batch`, the schema of a loader that takes requests, to one request for links. Throws if
// the request is invalid.
void apply_link_request(const Schema& graph, const v1::BatchRequest& request, BatchSchema& batch);

// A copy without the repeated fields. They may be long, and a plan holds them in resolved form.
v1::RegisterLoaderRequest without_lists(const v1::RegisterLoaderRequest& options);

}  // namespace graphfeed
