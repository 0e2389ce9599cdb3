#include "graphfeed/server/planning/loader_seeds.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "graphfeed/common/feature_search.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/batch/seed_times.h"
#include "graphfeed/sampler/batch/view_features.h"
#include "graphfeed/sampler/rows/lookups.h"
#include "graphfeed/sampler/rows/masks.h"
#include "graphfeed/server/planning/seed_digest.h"

namespace graphfeed {
namespace {

using Request = v1::RegisterLoaderRequest;

// The seeds of one node type or relation. All but the first may be empty.
struct SeedGroup {
  std::vector<uint64_t> indexes;
  std::vector<NodeIndex> sources;
  std::vector<int64_t> times;
  std::vector<NodeIndex> negatives;
  std::vector<uint64_t> edge_ids;
};

class SeedResolver {
 public:
  SeedResolver(const Cluster& cluster, LoaderPlan& plan)
      : cluster_(cluster),
        book_(cluster.book()),
        schema_(book_.schema()),
        plan_(plan),
        features_(find_view_features(schema_, plan.view)) {}

  void add(const Request::Seeds& given) {
    if (given.has_mask()) {
      for (const auto& [type, feature] :
           find_node_features(schema_, given.node_type(), given.mask())) {
        add_group(type, {find_masked(cluster_, {ColumnKind::kNodeFeature, type, feature})},
                  given.times());
      }
      return;
    }
    const uint32_t type = schema_.find_node_type(given.node_type());
    std::vector<NodeIndex> nodes = find_nodes(book_, type, given.ids(), "seed");
    for (uint64_t rank = 0; given.all() && rank < schema_.node_types[type].count; ++rank)
      nodes.push_back(book_.ids(type).index_at_rank(rank));
    add_group(type, {std::move(nodes)}, given.times());
  }

  void add(const Request::Links& given) {
    const RelationName name = from_message(given.relation());
    if (given.has_mask()) {
      for (const auto& [relation, feature] : find_edge_features(schema_, name, given.mask())) {
        add_edges(relation, find_masked(cluster_, {ColumnKind::kEdgeFeature, relation, feature}),
                  given);
      }
      return;
    }
    const uint32_t relation = schema_.find_relation(name);
    if (given.has_pairs()) return add_links(relation, find_pairs(relation, given.pairs()), given);
    std::vector<uint64_t> ids = given.all()
                                    ? std::vector<uint64_t>(schema_.relations[relation].count)
                                    : rpc::unpack<uint64_t>(given.ids());
    if (given.all()) std::iota(ids.begin(), ids.end(), 0);
    add_edges(relation, std::move(ids), given);
  }

  // By the users' IDs, so that neither the partitioning nor the way of naming them matters.
  void add_terms(LoaderTerms& terms) const {
    SeedDigest seeds;
    SeedDigest sources;
    SeedDigest times;
    SeedDigest negatives;
    for (const auto& [owner, group] : groups_) {
      times.add(owner, group.times);
      if (!plan_.batch.links) {
        seeds.add(owner, user_ids(owner, group.indexes));
        continue;
      }
      const RelationSchema& relation = schema_.relations[owner];
      plan_.links.from_pairs()
          ? seeds.add(owner, user_ids(relation.destination_type, group.indexes))
          : seeds.add(owner, group.edge_ids);
      sources.add(owner, user_ids(relation.source_type, group.sources));
      negatives.add(owner, user_ids(relation.destination_type, group.negatives));
    }
    terms["seeds"] = seeds.text(plan_.batch.links && !plan_.links.from_pairs() ? "edges" : "nodes");
    terms["seeds.sources"] = sources.text("nodes");
    terms["seeds.times"] = times.text("times");
    terms["seeds.negatives"] = negatives.text("nodes");
  }

  std::vector<uint64_t> keep() {
    std::vector<uint16_t> partitions;
    for (const auto& [owner, group] : groups_) {
      const RangeMap& ranges = ranges_of(owner);
      for (const uint64_t index : group.indexes) partitions.push_back(ranges.partition_of(index));
    }
    plan_.schedule.total_seeds = partitions.size();
    const std::vector<bool> kept = plan_.schedule.keep(partitions);

    const SeedExtras extras = plan_.seed_extras();
    const uint64_t count = std::count(kept.begin(), kept.end(), true);
    const uint64_t seed_words = count * sizeof(Seed) / sizeof(uint64_t);
    std::vector<uint64_t> words(seed_words + count * extras.words());
    auto* next_seed = reinterpret_cast<std::byte*>(words.data());
    uint64_t* next_extra = words.data() + seed_words;
    auto is_kept = kept.begin();
    for (const auto& [owner, group] : groups_) {
      for (uint32_t i = 0; i < group.indexes.size(); ++i) {
        if (!*is_kept++) continue;
        const Seed seed{group.indexes[i], owner, i};
        next_seed = std::ranges::copy(std::as_bytes(std::span(&seed, 1)), next_seed).out;
        if (extras.source) *next_extra++ = group.sources[i];
        if (extras.time) *next_extra++ = group.times[i];
        next_extra = std::copy_n(group.negatives.data() + i * extras.negatives, extras.negatives,
                                 next_extra);
      }
    }
    return words;
  }

 private:
  std::string noun_of(uint32_t owner) const {
    return plan_.batch.links ? schema_.edge_noun(owner) : schema_.node_noun(owner);
  }

  const RangeMap& ranges_of(uint32_t owner) const {
    if (!plan_.batch.links) return book_.node_ranges(owner);
    return plan_.links.from_pairs() ? book_.node_ranges(schema_.relations[owner].destination_type)
                                    : book_.edge_ranges(owner);
  }

  std::vector<UserId> user_ids(uint32_t type, const std::vector<NodeIndex>& nodes) const {
    std::vector<UserId> ids(nodes.size());
    std::ranges::transform(nodes, ids.begin(),
                           [&](NodeIndex node) { return book_.ids(type).user_ids()[node]; });
    return ids;
  }

  void add_edges(uint32_t relation, std::vector<uint64_t> ids, const Request::Links& given) {
    SeedGroup group{within("seeds", [&] { return find_edges(cluster_, relation, ids); })};
    group.edge_ids = std::move(ids);
    add_links(relation, std::move(group), given);
  }

  SeedGroup find_pairs(uint32_t relation, const Request::Links::Pairs& pairs) const {
    const RelationSchema& ends = schema_.relations[relation];
    SeedGroup group{
        find_nodes(book_, ends.destination_type, pairs.destinations(), "pairs: destination"),
        find_nodes(book_, ends.source_type, pairs.sources(), "pairs: source")};
    if (group.sources.size() != group.indexes.size())
      refuse("pairs: there are {} sources and {} destinations", group.sources.size(),
             group.indexes.size());
    return group;
  }

  void add_links(uint32_t relation, SeedGroup group, const Request::Links& given) {
    group.negatives = find_nodes(book_, schema_.relations[relation].destination_type,
                                 given.negatives(), "negatives: destination");
    const uint64_t each = plan_.seed_extras().negatives;
    if (group.negatives.size() != group.indexes.size() * each) {
      refuse("negatives: {} destinations are given for {} {} seeds, which need {} each",
             group.negatives.size(), group.indexes.size(), noun_of(relation), each);
    }
    std::vector<uint32_t>& seeded = plan_.batch.seed_relations;
    seeded.insert(std::ranges::upper_bound(seeded, relation), relation);
    add_group(relation, std::move(group), given.times());
  }

  std::vector<int64_t> find_times(uint32_t owner, std::span<const uint64_t> indexes,
                                  const Request::Times& given) const {
    const bool is_given = given.values_case() != Request::Times::VALUES_NOT_SET;
    if (is_given && !plan_.timed())
      refuse("seed_times needs time, the name of the feature to compare them with");
    if (is_given) return convert_times(given, *features_.time_dtype);
    if (!plan_.timed() || indexes.empty()) return {};
    const auto feature =
        plan_.batch.links ? features_.relations[owner].time : features_.node_times[owner];
    if (plan_.links.from_pairs()) refuse("pairs have no stored time; give seed_times");
    if (!feature)
      refuse("{} seeds have no feature {} of their own; give seed_times", noun_of(owner),
             quote(plan_.view.time()));
    return read_times(
        cluster_,
        {plan_.batch.links ? ColumnKind::kEdgeFeature : ColumnKind::kNodeFeature, owner, *feature},
        indexes);
  }

  void add_group(uint32_t owner, SeedGroup group, const Request::Times& times) {
    if (group.indexes.size() > std::numeric_limits<uint32_t>::max())
      refuse("there are over 2^32 seeds");
    group.times = find_times(owner, group.indexes, times);
    if (plan_.timed() && group.times.size() != group.indexes.size()) {
      refuse("seed_times: there are {} for {} {} seeds", group.times.size(), group.indexes.size(),
             noun_of(owner));
    }
    if (!groups_.emplace(owner, std::move(group)).second)
      refuse("{} seeds are given twice", noun_of(owner));
  }

  const Cluster& cluster_;
  const PartitionBook& book_;
  const Schema& schema_;
  LoaderPlan& plan_;
  const ViewFeatures features_;
  std::map<uint32_t, SeedGroup> groups_;
};

}  // namespace

std::vector<uint64_t> resolve_seeds(const Cluster& cluster, const Request& request,
                                    LoaderPlan& plan, LoaderTerms& terms) {
  if (request.seeds().empty() && request.links().empty())
    refuse("no seeds are given; give IDs or the name of a mask");
  SeedResolver resolver(cluster, plan);
  for (const auto& given : request.seeds()) resolver.add(given);
  for (const auto& given : request.links()) resolver.add(given);
  resolver.add_terms(terms);
  return resolver.keep();
}

}  // namespace graphfeed
