#include "graphfeed/server/planning/loader_terms.h"

#include <boost/algorithm/string/join.hpp>
#include <set>

#include "graphfeed/proto/convert.h"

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

// By name, since the stored features may be others after repartitioning.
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

// The first is the default.
std::string choice(int value, std::initializer_list<const char*> others) {
  return value == 0 ? "" : std::data(others)[value - 1];
}

}  // namespace

void add_option_terms(const Manifest& manifest, const Request& request, const LoaderPlan& plan,
                      LoaderTerms& terms) {
  const Schema& schema = manifest.schema;
  const auto number = [](uint64_t value) { return value == 0 ? "" : std::to_string(value); };
  const auto flag = [](bool is_set) { return is_set ? "on" : ""; };
  const v1::NegativeRule& negatives = plan.links.negatives();
  const bool follows_partitions =
      (plan.schedule.split == Split::kLocal && plan.schedule.world_size > 1) ||
      negatives.mode() == v1::NegativeRule::LOCAL;

  terms.merge(
      LoaderTerms{{"sampling_rules", std::to_string(kSamplingRulesVersion)},
                  {"graph_id", manifest.graph_id},
                  {"partitioning_id", follows_partitions ? manifest.partitioning_id : ""},
                  {"fanouts", fanouts_text(schema, plan)},
                  {"batch_size", number(plan.schedule.batch_size)},
                  {"world_size", number(plan.schedule.world_size)},
                  {"split", choice(request.split(), {"global", "none"})},
                  {"layout", choice(request.layout(), {"blocks"})},
                  {"features", features_text(schema, plan.batch.features, {})},
                  {"labels", features_text(schema, plan.batch.labels, plan.batch.edge_labels)},
                  {"edge_features", features_text(schema, {}, plan.batch.edge_features)},
                  {"edge_ids", flag(plan.batch.edge_ids)},
                  {"replace", flag(plan.replace)},
                  {"shuffle", flag(plan.schedule.shuffle)},
                  {"seed", number(plan.seed)},
                  {"drop_last", flag(plan.schedule.drop_last)},
                  {"edge_mask", plan.view.edge_mask()},
                  {"weight", plan.view.weight()},
                  {"time", plan.view.time()},
                  {"strict_time", flag(plan.strict_time)},
                  {"strategy", choice(request.strategy(), {"latest", "labor"})},
                  {"max_batch_bytes", plan.thin ? number(*plan.max_batch_bytes) : ""}});
  if (plan.batch.links) {
    terms.merge(LoaderTerms{
        {"negatives", number(plan.batch.negatives)},
        {"negatives.mode", choice(negatives.mode(), {"shared", "in_batch", "local", "given"})},
        {"negatives.strict", flag(negatives.strict())},
        {"exclude", choice(request.exclude(), {"target", "none"})},
        {"reverse", reverses_text(schema, request)}});
  }
  std::erase_if(terms, [](const auto& term) { return term.second.empty(); });
}

}  // namespace graphfeed
