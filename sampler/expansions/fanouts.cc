#include "graphfeed/sampler/expansions/fanouts.h"

#include <utility>

#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;
using FanoutList = google::protobuf::RepeatedField<int64_t>;

constexpr int kMaxHops = 32;

void check_fanouts(const FanoutList& fanouts) {
  if (fanouts.size() > kMaxHops)
    refuse("there are {} hops (valid: at most {})", fanouts.size(), kMaxHops);
  for (int hop = 0; hop < fanouts.size(); ++hop) {
    if (fanouts[hop] >= kAllNeighbors && fanouts[hop] <= kMaxFanout) continue;
    refuse("{} at position {} is not a fanout (valid: 0 to {}, or -1 for all)", fanouts[hop], hop,
           kMaxFanout);
  }
}

}  // namespace

std::vector<std::vector<int64_t>> resolve_fanouts(const Schema& schema, const Request& request) {
  const bool per_relation = !request.relation_fanouts().empty();
  if (per_relation && !request.fanouts().empty())
    refuse("give one list, or one per relation, not both");
  check_fanouts(request.fanouts());
  const int hops =
      per_relation ? request.relation_fanouts(0).fanouts_size() : request.fanouts_size();

  std::vector<const FanoutList*> lists(schema.relations.size(),
                                       per_relation ? nullptr : &request.fanouts());
  for (const auto& given : request.relation_fanouts()) {
    const uint32_t relation = schema.find_relation(from_message(given.relation()));
    const std::string name = schema.relation_name(relation).to_string();
    if (std::exchange(lists[relation], &given.fanouts())) refuse("{} is given twice", name);
    if (given.fanouts_size() != hops) {
      refuse("the lists differ in length: {} has {} and {} has {}", name, given.fanouts_size(),
             from_message(request.relation_fanouts(0).relation()).to_string(), hops);
    }
    check_fanouts(given.fanouts());
  }

  std::vector<std::vector<int64_t>> fanouts(hops);
  for (uint32_t relation = 0; relation < lists.size(); ++relation) {
    if (!lists[relation]) {
      refuse("{} is missing; give it zeroes to leave it out",
             schema.relation_name(relation).to_string());
    }
    for (int hop = 0; hop < hops; ++hop) fanouts[hop].push_back(lists[relation]->Get(hop));
  }
  return fanouts;
}

}  // namespace graphfeed
