#include "graphfeed/proto/options.h"

#include <google/protobuf/util/field_mask_util.h>

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/limits.h"

namespace graphfeed {

std::string label_of(const v1::RegisterLoaderRequest& options) {
  const std::string noun = options.requests() ? "sampler" : "loader";
  return options.name().empty() ? noun : noun + " " + quote(options.name());
}

std::string choice_name(const google::protobuf::EnumValueDescriptor& choice) {
  std::string name(choice.name());
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  // The .proto file and users have different names for these values.
  if (name.starts_with("exclude_") || name.starts_with("follow_"))
    return name.substr(name.find('_') + 1);
  return name == "fail" ? "error" : name;
}

void check_range(const char* option, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    refuse("{} is {} (valid: {} to {})", option, value, least, most);
}

void check_known(const google::protobuf::Message& options) {
  const google::protobuf::Reflection& reflection = *options.GetReflection();
  if (!reflection.GetUnknownFields(options).empty())
    refuse("this server does not know one of the options; upgrade it");
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(options, &fields);
  for (const auto* field : fields) {
    if (field->is_repeated()) continue;
    if (field->message_type()) check_known(reflection.GetMessage(options, field));
    if (field->enum_type() &&
        !field->enum_type()->FindValueByNumber(reflection.GetEnumValue(options, field)))
      refuse("this server does not know the value of {}; upgrade it", std::string(field->name()));
  }
}

std::optional<uint32_t> known_reverse(const Schema& graph, const v1::RegisterLoaderRequest& options,
                                      uint32_t relation) {
  for (const auto& pair : options.reverses()) {
    const auto [one, other] = within("reverse", [&] {
      return std::pair(graph.find_relation(from_message(pair.relation())),
                       graph.find_relation(from_message(pair.reverse())));
    });
    if (one == relation || other == relation) return one == relation ? other : one;
  }
  const RelationSchema& own = graph.relations[relation];
  if (!options.ignore_reverse_names()) return graph.reverse_of(relation);
  return own.reverse ? own.reverse : own.imported_reverse;
}

void refuse_any(const char* subject, std::initializer_list<std::pair<bool, const char*>> options) {
  for (const auto& [is_given, option] : options) {
    if (is_given) refuse("{} {}", subject, option);
  }
}

void apply_link_request(const Schema& graph, const v1::BatchRequest& request, BatchSchema& batch) {
  for (const auto& links : request.links())
    batch.seed_relations.push_back(graph.find_relation(from_message(links.relation())));
  std::ranges::sort(batch.seed_relations);
  const int64_t per_row = request.negatives_per_row();
  if (per_row == 0) return;
  if (per_row < 0 || per_row > kMaxNegatives)
    refuse("negative_pairs has rows of {} (valid: 1 to {})", per_row, kMaxNegatives);
  batch.negatives = per_row;
  batch.shared_negatives = false;
}

v1::RegisterLoaderRequest without_lists(const v1::RegisterLoaderRequest& options) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::RegisterLoaderRequest::GetReflection()->ListFields(options, &fields);
  google::protobuf::FieldMask kept;
  for (const auto* field : fields) {
    if (!field->is_repeated()) kept.add_paths(field->name());
  }
  v1::RegisterLoaderRequest rest;
  google::protobuf::util::FieldMaskUtil::MergeMessageTo(options, kept, {}, &rest);
  return rest;
}

}  // namespace graphfeed
