#include "graphfeed/trainer_client/loader_request.h"

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/framing.h"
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

}  // namespace

Request make_loader_request(const std::vector<NodeSeeds>& seeds, const NodeLoaderOptions& options) {
  Request request;
  request.set_name(options.name);
  for (const auto& [nodes, type] : seeds) {
    Request::Seeds& message = *request.add_seeds();
    message.set_node_type(type);
    if (const auto* mask = std::get_if<std::string>(&nodes)) {
      message.set_mask(*mask);
    } else if (std::holds_alternative<All>(nodes)) {
      message.set_all(true);
    } else {
      message.set_ids(rpc::pack<int64_t>(std::get<std::vector<int64_t>>(nodes)));
    }
  }
  request.mutable_fanouts()->Assign(options.fanouts.begin(), options.fanouts.end());
  for (const auto& [relation, fanouts] : options.relation_fanouts) {
    Request::RelationFanouts& message = *request.add_relation_fanouts();
    *message.mutable_relation() = to_message(relation);
    message.mutable_fanouts()->Assign(fanouts.begin(), fanouts.end());
  }
  add_features(options.features, *request.mutable_features());
  add_features(options.labels, *request.mutable_labels());
  for (const auto& [relation, name] : options.edge_features) {
    Request::EdgeFeature& message = *request.add_edge_features();
    *message.mutable_relation() = to_message(relation);
    message.set_name(name);
  }
  request.set_batch_size(options.batch_size);
  // The options' enumerations are in the order of the messages'.
  request.set_layout(static_cast<Request::Layout>(options.layout));
  request.set_split(static_cast<Request::Split>(options.split));
  request.set_edge_ids(options.edge_ids);
  request.set_replace(options.replace);
  request.set_shuffle(options.shuffle);
  request.set_seed(options.seed);
  request.set_drop_last(options.drop_last);
  request.set_world_size(options.world_size ? *options.world_size
                                            : number_from_environment("WORLD_SIZE").value_or(1));
  // A loader told that it is alone, such as one for validation, is rank 0 whatever the job's rank.
  const bool alone = options.world_size == 1;
  const std::optional<int64_t> rank =
      options.rank || alone ? options.rank : number_from_environment("RANK");
  if (!rank && request.world_size() > 1) {
    refuse("{}: world_size is {}, so give rank or set RANK", loader_label(options.name),
           request.world_size());
  }
  request.set_rank(rank.value_or(0));
  if (options.prefetch) request.set_prefetch(*options.prefetch);
  return request;
}

}  // namespace graphfeed::client
