#include "graphfeed/sampler/batch/seed_resolver.h"

#include <algorithm>
#include <limits>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/batch/seed_times.h"
#include "graphfeed/sampler/batch/view_features.h"
#include "graphfeed/sampler/rows/lookups.h"

namespace graphfeed {
namespace {

constexpr uint64_t kUnknown = std::numeric_limits<uint64_t>::max();

void drop_unknown(SeedGroup& group) {
  for (int64_t i = 0; i < std::ssize(group.indexes); ++i) {
    if (group.indexes[i] != kUnknown && (group.sources.empty() || group.sources[i] != kUnknown))
      group.input_positions.push_back(i);
  }
  const auto keep = [&](auto& values) {
    if (values.empty()) return;
    std::ranges::transform(group.input_positions, values.begin(),
                           [&](int64_t i) { return values[i]; });
    values.resize(group.input_positions.size());
  };
  keep(group.indexes);
  keep(group.sources);
  keep(group.times);
}

}  // namespace

std::string SeedResolver::noun_of(uint32_t owner) const {
  return plan_.batch.links ? book_.schema().edge_noun(owner) : book_.schema().node_noun(owner);
}

std::vector<NodeIndex> SeedResolver::find(uint32_t type, const std::string& ids,
                                          const char* what) const {
  if (!skip_unknown_) return find_nodes(book_, type, ids, what);
  std::vector<NodeIndex> nodes;
  for (const UserId id : rpc::unpack<UserId>(ids))
    nodes.push_back(book_.ids(type).find(id).value_or(kUnknown));
  return nodes;
}

void SeedResolver::add(const Seeds& given) {
  const Schema& schema = book_.schema();
  const uint32_t type = schema.find_node_type(given.node_type());
  std::vector<NodeIndex> nodes =
      given.has_strings() ? find(type,
                                 rpc::pack<UserId>(encode_ids(
                                     book_, type, given.strings().strings(), skip_unknown_)),
                                 "seed")
                          : find(type, given.ids(), "seed");
  add_group(type, {std::move(nodes)}, given.times());
}

void SeedResolver::add(const Links& given) {
  const Schema& schema = book_.schema();
  const uint32_t relation = schema.find_relation(from_message(given.relation()));
  const RelationSchema& ends = schema.relations[relation];
  if (given.has_pairs()) {
    SeedGroup group{find(ends.destination_type, given.pairs().destinations(), "pairs: destination"),
                    find(ends.source_type, given.pairs().sources(), "pairs: source")};
    if (group.sources.size() != group.indexes.size()) {
      refuse("pairs: there are {} sources and {} destinations", group.sources.size(),
             group.indexes.size());
    }
    return add_links(relation, std::move(group), given);
  }
  add_edges(relation, rpc::unpack<uint64_t>(given.ids()), given);
}

void SeedResolver::add_edges(uint32_t relation, std::vector<uint64_t> ids, const Links& given) {
  static_assert(kUnknown == kNoEdge);
  SeedGroup group{within("seeds", [&] {
    return skip_unknown_ ? search_edges(cluster_, relation, ids)
                         : find_edges(cluster_, relation, ids);
  })};
  size_t kept = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (group.indexes[i] != kNoEdge) ids[kept++] = ids[i];
  }
  ids.resize(kept);
  edge_ids[relation] = std::move(ids);
  add_links(relation, std::move(group), given);
}

void SeedResolver::add_links(uint32_t relation, SeedGroup group, const Links& given) {
  if (plan_.options.requests()) {
    if (!given.negatives().empty()) refuse("a request gives its negatives as negative_pairs");
    add_negative_pairs(relation, group, given.negative_pairs());
    return add_group(relation, std::move(group), given.times());
  }
  if (given.has_negative_pairs()) refuse("negative_pairs are for a sampler's requests");
  group.negatives = find_nodes(book_, book_.schema().relations[relation].destination_type,
                               given.negatives(), "negatives: destination");
  const uint64_t each = plan_.seed_extras().negatives;
  if (group.negatives.size() != group.indexes.size() * each) {
    refuse("negatives: {} destinations are given for {} {} seeds, which need {} each",
           group.negatives.size(), group.indexes.size(), noun_of(relation), each);
  }
  add_group(relation, std::move(group), given.times());
}

void SeedResolver::add_negative_pairs(uint32_t relation, SeedGroup& group,
                                      const Links::Pairs& given) const {
  const RelationSchema& ends = book_.schema().relations[relation];
  group.negative_sources =
      find_nodes(book_, ends.source_type, given.sources(), "negative_pairs: source");
  group.negatives =
      find_nodes(book_, ends.destination_type, given.destinations(), "negative_pairs: destination");
  const uint64_t count = group.negatives.size();
  const uint64_t each = plan_.seed_extras().negatives;
  if (group.negative_sources.size() != count || (each == 0 ? count : count % each) != 0) {
    refuse("negative_pairs: {} sources and {} destinations do not make rows of {}",
           group.negative_sources.size(), count, each);
  }
  if (plan_.per_seed() && count != group.indexes.size() * each) {
    refuse("negative_pairs: {}, so give 2 x {} x k of them, a row for each {} seed",
           plan_.timed() ? "under time each takes its link's time"
                         : "with disjoint each joins its link's subgraph",
           group.indexes.size(), noun_of(relation));
  }
}

void SeedResolver::add_group(uint32_t owner, SeedGroup group,
                             const v1::RegisterLoaderRequest::Times& times) {
  if (group.indexes.size() > std::numeric_limits<uint32_t>::max())
    refuse("there are over 2^32 seeds");
  if (!plan_.expansion.path().empty() && !plan_.batch.links && !group.indexes.empty()) {
    const uint32_t start = book_.manifest().listed_type(plan_.path_at(0));
    if (owner != start)
      refuse("the seeds include {}s, and walks along the metapath start from {}s", noun_of(owner),
             noun_of(start));
  }
  const bool has_times = times.values_case() != v1::RegisterLoaderRequest::Times::VALUES_NOT_SET;
  if (has_times) {
    if (!plan_.timed())
      refuse("seed_times needs time, the name of the feature to compare them with");
    group.times = find_view_features(book_.schema(), plan_.view)
                      .time_scale->convert(times, plan_.options.strict_time());
    if (group.times.size() != group.indexes.size()) {
      refuse("seed_times: there are {} for {} {} seeds", group.times.size(), group.indexes.size(),
             noun_of(owner));
    }
  }
  if (skip_unknown_) drop_unknown(group);
  if (plan_.timed() && !has_times && !group.indexes.empty())
    group.times = stored_times(owner, group.indexes);
  if (!groups.emplace(owner, std::move(group)).second)
    refuse("{} seeds are given twice", noun_of(owner));
}

std::vector<int64_t> SeedResolver::stored_times(uint32_t owner,
                                                std::span<const uint64_t> indexes) const {
  if (plan_.links.from_pairs()) refuse("pairs have no stored time; give seed_times");
  const ViewFeatures features = find_view_features(book_.schema(), plan_.view);
  const auto feature =
      plan_.batch.links ? features.relations[owner].time : features.node_times[owner];
  if (!feature) {
    refuse("{} seeds have no feature {} of their own; give seed_times", noun_of(owner),
           quote(plan_.view.time()));
  }
  const ColumnKind kind = plan_.batch.links ? ColumnKind::kEdgeFeature : ColumnKind::kNodeFeature;
  const TimeScale& scale = *features.time_scale;
  std::vector<int64_t> times = read_times(cluster_, scale, {kind, owner, *feature}, indexes);
  if (std::ranges::any_of(times, [&](int64_t time) { return scale.is_beyond_range(time); })) {
    refuse("a {} seed's time is beyond what int64 holds in {}, the finest unit of the features {}",
           noun_of(owner), name_of(*scale.unit()), quote(plan_.view.time()));
  }
  return times;
}

}  // namespace graphfeed
