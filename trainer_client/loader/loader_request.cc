#include "graphfeed/trainer_client/loader/loader_request.h"

#include <algorithm>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/proto/rpc/framing.h"

namespace graphfeed::client {
namespace {

using Message = v1::RegisterLoaderRequest;

void add_features(const std::vector<NodeFeatureName>& names,
                  google::protobuf::RepeatedPtrField<Message::NodeFeature>& messages) {
  for (const auto& [type, name] : names) {
    Message::NodeFeature& feature = *messages.Add();
    feature.set_node_type(type);
    feature.set_name(name);
  }
}

void add_features(const std::vector<EdgeFeatureName>& names,
                  google::protobuf::RepeatedPtrField<Message::EdgeFeature>& messages) {
  for (const auto& [relation, name] : names) {
    Message::EdgeFeature& feature = *messages.Add();
    *feature.mutable_relation() = to_message(relation);
    feature.set_name(name);
  }
}

void add_expectation(const Expectation& expectation, Message& request) {
  Message::Expectation& message = *request.add_expect();
  *message.mutable_owner() = to_message(expectation.owner);
  message.set_name(expectation.name);
  if (expectation.dtype) message.set_dtype(name_of(*expectation.dtype));
  if (const auto& shape = expectation.row_shape)
    message.mutable_row_shape()->mutable_extents()->Assign(shape->begin(), shape->end());
}

template <typename Choice, typename Seeds>
void set_seeds(const Choice& choice, const SeedTimes& times, Seeds& message) {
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
  if (const auto* dates = std::get_if<Dates>(&times)) {
    message.mutable_times()->set_integers(rpc::pack<int64_t>(dates->ticks));
    message.mutable_times()->set_unit(name_of(dates->unit));
  }
}

void set_pairs(const Pairs& pairs, Message::Links::Pairs& message) {
  message.set_sources(rpc::pack<int64_t>(pairs.sources));
  message.set_destinations(rpc::pack<int64_t>(pairs.destinations));
}

void add_seeds(const std::vector<NodeSeeds>& seeds,
               google::protobuf::RepeatedPtrField<Message::Seeds>& messages) {
  for (const auto& [nodes, type, times] : seeds) {
    Message::Seeds& message = *messages.Add();
    message.set_node_type(type);
    set_seeds(nodes, times, message);
    if (const auto* strings = std::get_if<Strings>(&nodes))
      message.mutable_strings()->mutable_strings()->Assign(strings->ids.begin(),
                                                           strings->ids.end());
  }
}

void add_seeds(const std::vector<LinkSeeds>& seeds,
               google::protobuf::RepeatedPtrField<Message::Links>& messages) {
  for (const auto& [links, relation, times, negatives] : seeds) {
    Message::Links& message = *messages.Add();
    *message.mutable_relation() = to_message(relation);
    set_seeds(links, times, message);
    message.set_negatives(rpc::pack<int64_t>(negatives));
    if (const auto* pairs = std::get_if<Pairs>(&links)) set_pairs(*pairs, *message.mutable_pairs());
  }
}

void set_time_window(const TimeWindow& window, Message& request) {
  if (const auto* integer = std::get_if<int64_t>(&window))
    request.mutable_time_window()->set_integer(*integer);
  if (const auto* number = std::get_if<double>(&window))
    request.mutable_time_window()->set_number(*number);
  if (const auto* duration = std::get_if<Duration>(&window)) {
    request.mutable_time_window()->set_integer(duration->ticks);
    request.mutable_time_window()->set_unit(name_of(duration->unit));
  }
}

void set_visits(const Visits& visits, Message& request) {
  const auto& [walks, rounds, restart, metapath] = visits;
  request.mutable_visits()->set_walks(walks);
  request.mutable_visits()->set_rounds(rounds);
  request.mutable_visits()->set_restart(restart);
  for (const RelationName& relation : metapath) *request.add_metapath() = to_message(relation);
}

// The options' enumerations are in the order of the messages'.
template <typename LabelName>
Message make_shared_part(const LoaderOptions<LabelName>& options) {
  // This names every member, so that adding an option fails to compile until it is handled here.
  // The client resolves the rank, the world size, the transport and the device itself.
  const auto& [fanouts, relation_fanouts, batch_size, layout, features, labels, edge_features,
               edge_ids, replace, shuffle, seed, drop_last, rank, world_size, split, name, prefetch,
               transport, edge_mask, weight, time, strict_time, strategy, expect, max_batch_bytes,
               on_oversize, device, device_cache, widen, follow, compressed, labor_drift, disjoint,
               subgraph, direction, node_times, edge_times, time_window, visits] = options;
  Message request;
  request.mutable_fanouts()->Assign(fanouts.begin(), fanouts.end());
  for (const auto& [relation, own] : relation_fanouts) {
    Message::RelationFanouts& message = *request.add_relation_fanouts();
    *message.mutable_relation() = to_message(relation);
    message.mutable_fanouts()->Assign(own.begin(), own.end());
  }
  request.set_batch_size(batch_size);
  request.set_layout(static_cast<Message::Layout>(layout));
  add_features(features, *request.mutable_features());
  if constexpr (std::is_same_v<LabelName, NodeFeatureName>) {
    add_features(labels, *request.mutable_labels());
  } else {
    add_features(labels, *request.mutable_edge_labels());
  }
  add_features(edge_features, *request.mutable_edge_features());
  request.set_edge_ids(edge_ids);
  request.set_replace(replace);
  request.set_shuffle(shuffle);
  request.set_seed(seed);
  request.set_drop_last(drop_last);
  request.set_split(static_cast<Message::Split>(split));
  request.set_name(name);
  if (prefetch) request.set_prefetch(*prefetch);
  request.set_edge_mask(edge_mask);
  request.set_weight(weight);
  request.set_time(time);
  request.set_strict_time(strict_time);
  request.set_strategy(static_cast<v1::SamplingStrategy>(strategy));
  for (const Expectation& expectation : expect) add_expectation(expectation, request);
  if (max_batch_bytes) request.set_max_batch_bytes(*max_batch_bytes);
  request.set_on_oversize(static_cast<Message::Oversize>(on_oversize));
  request.set_device_cache_bytes(device_cache);
  request.set_widen(widen);
  request.set_follow(static_cast<Message::Follow>(follow));
  request.set_compressed(compressed);
  if (labor_drift) request.set_labor_drift(*labor_drift);
  request.set_disjoint(disjoint);
  request.set_subgraph(static_cast<Message::Subgraph>(subgraph));
  request.set_direction(static_cast<Message::Direction>(direction));
  add_features(node_times, *request.mutable_node_times());
  add_features(edge_times, *request.mutable_edge_times());
  set_time_window(time_window, request);
  if (visits || strategy == SamplingStrategy::kVisits)
    set_visits(visits.value_or(Visits()), request);
  return request;
}

template <typename Options>
void add_link_options(const Options& options, Message& request) {
  request.mutable_negatives()->set_k(options.negatives.k);
  request.mutable_negatives()->set_mode(
      static_cast<v1::NegativeRule::Mode>(options.negatives.mode));
  request.mutable_negatives()->set_strict(options.negatives.strict);
  request.set_exclude(static_cast<Message::Exclude>(options.exclude));
  request.set_ignore_reverse_names(options.ignore_reverse_names);
  for (const auto& [relation, reverse] : options.reverse) {
    Message::Reverse& message = *request.add_reverses();
    *message.mutable_relation() = to_message(relation);
    *message.mutable_reverse() = to_message(reverse);
  }
}

}  // namespace

Message make_loader_request(const std::vector<NodeSeeds>& seeds, const NodeLoaderOptions& options) {
  Message request = make_shared_part(options);
  add_seeds(seeds, *request.mutable_seeds());
  return request;
}

Message make_link_request(const std::vector<LinkSeeds>& seeds, const LinkLoaderOptions& options) {
  Message request = make_shared_part(options);
  if (seeds.empty()) refuse("{}: no seeds are given; give edges or pairs", label_of(request));
  add_seeds(seeds, *request.mutable_links());
  add_link_options(options, request);
  return request;
}

Message make_sampler_request(const SamplerOptions& options, const SamplerLinkOptions& links) {
  Message request = make_shared_part(options);
  add_features(links.labels, *request.mutable_edge_labels());
  add_link_options(links, request);
  return request;
}

Message with_walks(Message request, const Walks& walks) {
  const auto& [length, walks_per_seed, p, q, restart, metapath] = walks;
  v1::WalkRule& rule = *request.mutable_walks();
  rule.set_length(length);
  rule.set_walks_per_seed(walks_per_seed);
  rule.set_p(p);
  rule.set_q(q);
  rule.set_restart(restart);
  for (const RelationName& relation : metapath) *request.add_metapath() = to_message(relation);
  return request;
}

v1::BatchRequest make_batch_request(const Request& request) {
  v1::BatchRequest message;
  add_seeds(request.seeds, *message.mutable_seeds());
  add_seeds(request.links, *message.mutable_links());
  for (const auto& [relation, pairs] : request.negative_pairs) {
    const auto links = std::ranges::find(request.links, relation, &LinkSeeds::relation);
    if (links == request.links.end())
      refuse("negative_pairs has {}, which the links do not", relation.to_string());
    if (request.negatives_per_row < 1)
      refuse("negatives_per_row is {} (valid: 1 or more)", request.negatives_per_row);
    set_pairs(pairs, *message.mutable_links(static_cast<int>(links - request.links.begin()))
                          ->mutable_negative_pairs());
    message.set_negatives_per_row(request.negatives_per_row);
  }
  for (const auto& [relation, ids] : request.exclude_edges) {
    v1::BatchRequest::Edges& edges = *message.add_exclude_edges();
    *edges.mutable_relation() = to_message(relation);
    edges.set_ids(rpc::pack<int64_t>(ids));
  }
  message.set_skip_unknown(request.unknown == Unknown::kSkip);
  return message;
}

}  // namespace graphfeed::client
