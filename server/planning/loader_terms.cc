#include "graphfeed/server/planning/loader_terms.h"

#include <boost/algorithm/string/join.hpp>
#include <set>

#include "graphfeed/partition_book/versions.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/options.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

template <typename Texts>
std::string listed(const Texts& texts) {
  return boost::algorithm::join(texts, ", ");
}

std::string relation_text(const Schema& schema, uint32_t relation) {
  const auto [source, name, destination] = schema.relation_name(relation);
  return std::format("{}:{}:{}", source, name, destination);
}

std::string fanouts_text(const Schema& schema, const LoaderPlan& plan) {
  std::vector<std::string> lists;
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    std::vector<std::string> hops;
    hops.reserve(plan.fanouts.size());
    for (const auto& hop : plan.fanouts) hops.push_back(std::to_string(hop[relation]));
    lists.push_back("[" + listed(hops) + "]");
  }
  const bool all_alike = std::set(lists.begin(), lists.end()).size() == 1;
  return all_alike ? lists.front() : listed(lists);
}

// Uses names, since the list of stored features may differ after repartitioning.
void add_features(const Schema& schema, const BatchSchema::FeatureLists& lists, bool of_edges,
                  std::set<std::string>& names) {
  for (uint32_t owner = 0; owner < lists.size(); ++owner) {
    const auto& stored =
        of_edges ? schema.relations[owner].features : schema.node_types[owner].features;
    const std::string prefix =
        of_edges ? relation_text(schema, owner) : schema.node_types[owner].name;
    for (const uint32_t feature : lists[owner])
      names.insert((schema.typed ? prefix + "." : "") + stored[feature].name);
  }
}

std::string features_text(const Schema& schema, const BatchSchema::FeatureLists& of_nodes,
                          const BatchSchema::FeatureLists& of_edges) {
  std::set<std::string> names;
  add_features(schema, of_nodes, false, names);
  add_features(schema, of_edges, true, names);
  return listed(names);
}

std::string reverses_text(const Schema& schema, const Request& request) {
  std::set<std::string> pairs;
  for (const Request::Reverse& pair : request.reverses()) {
    pairs.insert(relation_text(schema, schema.find_relation(from_message(pair.relation()))) +
                 " to " +
                 relation_text(schema, schema.find_relation(from_message(pair.reverse()))));
  }
  return listed(pairs);
}

std::string time_columns_text(const Schema& schema, const LoaderPlan& plan) {
  std::vector<std::string> columns;
  for (const auto& column : plan.view.time_columns()) {
    columns.push_back((column.of_edges() ? relation_text(schema, column.owner())
                                         : schema.node_types[column.owner()].name) +
                      "." + column.name());
  }
  return listed(columns);
}

std::string path_text(const Schema& schema, const LoaderPlan& plan) {
  std::vector<std::string> relations;
  for (const auto& step : plan.expansion.path())
    relations.push_back(relation_text(schema, step.relation()));
  return listed(relations);
}

// These options either change no batch or are added specially below. Every other option is added
// under its own name, so a new one cannot be left out of saved states by mistake.
const std::set<std::string_view>& options_without_plain_terms() {
  static const std::set<std::string_view> kNames{"name",
                                                 "rank",
                                                 "prefetch",
                                                 "expect",
                                                 "job",
                                                 "ordinal",
                                                 "client_id",
                                                 "replaces",
                                                 "partitioning_id",
                                                 "device_cache_bytes",
                                                 "widen",
                                                 "quantized",
                                                 "seeds",
                                                 "links",
                                                 "fanouts",
                                                 "relation_fanouts",
                                                 "features",
                                                 "labels",
                                                 "edge_labels",
                                                 "edge_features",
                                                 "reverses",
                                                 "node_times",
                                                 "edge_times",
                                                 "metapath",
                                                 "max_batch_bytes",
                                                 "on_oversize"};
  return kNames;
}

// ListFields returns only the fields that differ from their defaults.
void add_plain_terms(const google::protobuf::Message& options, const std::string& prefix,
                     LoaderTerms& terms) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& values = *options.GetReflection();
  std::vector<const Field*> fields;
  values.ListFields(options, &fields);
  for (const Field* field : fields) {
    const std::string name = prefix + std::string(field->name());
    if (options_without_plain_terms().contains(name)) continue;
    const auto is = [&](Field::CppType type) {
      return !field->is_repeated() && field->cpp_type() == type;
    };
    if (is(Field::CPPTYPE_MESSAGE)) {
      add_plain_terms(values.GetMessage(options, field), name + ".", terms);
    } else if (is(Field::CPPTYPE_BOOL)) {
      terms[name] = values.GetBool(options, field) ? "on" : "off";
    } else if (is(Field::CPPTYPE_ENUM)) {
      terms[name] = choice_name(*values.GetEnum(options, field));
    } else if (is(Field::CPPTYPE_STRING)) {
      terms[name] = values.GetString(options, field);
    } else if (is(Field::CPPTYPE_INT64)) {
      terms[name] = std::to_string(values.GetInt64(options, field));
    } else if (is(Field::CPPTYPE_DOUBLE)) {
      terms[name] = std::format("{}", values.GetDouble(options, field));
    } else if (is(Field::CPPTYPE_UINT64)) {
      terms[name] = std::to_string(values.GetUInt64(options, field));
    } else {
      fail(ErrorCode::kInternal, "saved states have no wording for the option {}", name);
    }
  }
}

}  // namespace

void add_option_terms(const Manifest& manifest, const Request& request, const LoaderPlan& plan,
                      LoaderTerms& terms) {
  const Schema& schema = manifest.schema;
  const bool follows_partitions = (request.split() == Request::LOCAL && request.world_size() > 1) ||
                                  request.negatives().mode() == v1::NegativeRule::LOCAL;
  add_plain_terms(request, "", terms);
  terms["negatives"] = std::exchange(terms["negatives.k"], "");
  terms.merge(LoaderTerms{
      {"sampling_rules", std::to_string(kSamplingRulesVersion)},
      {"graph_id", manifest.graph_id},
      {"partitioning_id", follows_partitions ? partitioning_in(manifest.partitioning_id) : ""},
      {kGraphVersionTerm, manifest.version() > 1 ? std::to_string(manifest.version()) : ""},
      {"fanouts", fanouts_text(schema, plan)},
      {"features", features_text(schema, plan.batch.features, {})},
      {"labels", features_text(schema, plan.batch.labels, plan.batch.edge_labels)},
      {"edge_features", features_text(schema, {}, plan.batch.edge_features)},
      {"reverse", reverses_text(schema, request)},
      {"time", time_columns_text(schema, plan)},
      {"metapath", path_text(schema, plan)},
      {"max_batch_bytes", plan.thins() ? std::to_string(request.max_batch_bytes()) : ""}});
  std::erase_if(terms, [](const auto& term) { return term.second.empty(); });
}

}  // namespace graphfeed
