#include "graphfeed/trainer_client/loader/loader_request.h"

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/trainer_client/job_environment.h"

namespace graphfeed::client {
namespace {

using Request = v1::RegisterLoaderRequest;

void add_features(const std::vector<NodeFeatureName>& names,
                  google::protobuf::RepeatedPtrField<Request::NodeFeature>& messages) {
  for (const auto& [type, name] : names) {
    Request::NodeFeature& feature = *messages.Add();
    feature.set_node_type(type);
    feature.set_name(name);
  }
}

void add_features(const std::vector<EdgeFeatureName>& names,
                  google::protobuf::RepeatedPtrField<Request::EdgeFeature>& messages) {
  for (const auto& [relation, name] : names) {
    Request::EdgeFeature& feature = *messages.Add();
    *feature.mutable_relation() = to_message(relation);
    feature.set_name(name);
  }
}

void add_expectation(const Expectation& expectation, Request& request) {
  Request::Expectation& message = *request.add_expect();
  *message.mutable_owner() = to_message(expectation.owner);
  message.set_name(expectation.name);
  if (expectation.dtype) message.set_dtype(name_of(*expectation.dtype));
  if (const auto& shape = expectation.row_shape)
    message.mutable_row_shape()->mutable_extents()->Assign(shape->begin(), shape->end());
}

template <typename Choice, typename Message>
void set_seeds(const Choice& choice, const SeedTimes& times, Message& message) {
  if (const auto* ids = std::get_if<std::vector<int64_t>>(&choice)) {
    check_request_size(ids->size() * sizeof(int64_t));
    message.set_ids(rpc::pack<int64_t>(*ids));
  }
  if (const auto* mask = std::get_if<std::string>(&choice)) message.set_mask(*mask);
  if (std::holds_alternative<All>(choice)) message.set_all(true);
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&times))
    message.mutable_times()->set_integers(rpc::pack<int64_t>(*integers));
  if (const auto* floats = std::get_if<std::vector<double>>(&times))
    message.mutable_times()->set_floats(rpc::pack<double>(*floats));
}

template <typename LabelName>
Request make_shared_part(const LoaderOptions<LabelName>& options) {
  Request request;
  request.set_name(options.name);
  request.mutable_fanouts()->Assign(options.fanouts.begin(), options.fanouts.end());
  for (const auto& [relation, fanouts] : options.relation_fanouts) {
    Request::RelationFanouts& message = *request.add_relation_fanouts();
    *message.mutable_relation() = to_message(relation);
    message.mutable_fanouts()->Assign(fanouts.begin(), fanouts.end());
  }
  add_features(options.features, *request.mutable_features());
  add_features(options.edge_features, *request.mutable_edge_features());
  request.set_batch_size(options.batch_size);
  // The options' enumerations are in the order of the messages'.
  request.set_layout(static_cast<Request::Layout>(options.layout));
  request.set_split(static_cast<Request::Split>(options.split));
  request.set_strategy(static_cast<v1::SamplingStrategy>(options.strategy));
  request.set_edge_mask(options.edge_mask);
  request.set_weight(options.weight);
  request.set_time(options.time);
  request.set_strict_time(options.strict_time);
  request.set_edge_ids(options.edge_ids);
  request.set_replace(options.replace);
  request.set_shuffle(options.shuffle);
  request.set_seed(options.seed);
  request.set_drop_last(options.drop_last);
  const auto [rank, world_size] = within(
      loader_label(options.name), [&] { return rank_in_job(options.rank, options.world_size); });
  request.set_world_size(world_size);
  request.set_rank(rank);
  if (options.prefetch) request.set_prefetch(*options.prefetch);
  if (options.max_batch_bytes) request.set_max_batch_bytes(*options.max_batch_bytes);
  request.set_on_oversize(static_cast<Request::Oversize>(options.on_oversize));
  request.set_device_cache_bytes(options.device_cache);
  request.set_widen(options.widen);
  for (const Expectation& expectation : options.expect) add_expectation(expectation, request);
  return request;
}

}  // namespace

Request make_loader_request(const std::vector<NodeSeeds>& seeds, const NodeLoaderOptions& options) {
  Request request = make_shared_part(options);
  add_features(options.labels, *request.mutable_labels());
  for (const auto& [nodes, type, times] : seeds) {
    Request::Seeds& message = *request.add_seeds();
    message.set_node_type(type);
    set_seeds(nodes, times, message);
  }
  return request;
}

Request make_link_request(const std::vector<LinkSeeds>& seeds, const LinkLoaderOptions& options) {
  if (seeds.empty())
    refuse("{}: no seeds are given; give edges or pairs", loader_label(options.name));
  Request request = make_shared_part(options);
  add_features(options.labels, *request.mutable_edge_labels());
  for (const auto& [links, relation, times, negatives] : seeds) {
    Request::Links& message = *request.add_links();
    *message.mutable_relation() = to_message(relation);
    set_seeds(links, times, message);
    message.set_negatives(rpc::pack<int64_t>(negatives));
    if (const auto* pairs = std::get_if<Pairs>(&links)) {
      message.mutable_pairs()->set_sources(rpc::pack<int64_t>(pairs->sources));
      message.mutable_pairs()->set_destinations(rpc::pack<int64_t>(pairs->destinations));
    }
  }
  request.mutable_negatives()->set_k(options.negatives.k);
  request.mutable_negatives()->set_mode(
      static_cast<v1::NegativeRule::Mode>(options.negatives.mode));
  request.mutable_negatives()->set_strict(options.negatives.strict);
  request.set_exclude(static_cast<Request::Exclude>(options.exclude));
  for (const auto& [relation, reverse] : options.reverse) {
    Request::Reverse& message = *request.add_reverses();
    *message.mutable_relation() = to_message(relation);
    *message.mutable_reverse() = to_message(reverse);
  }
  return request;
}

}  // namespace graphfeed::client
