#include "graphfeed/server/planning/loader_seeds.h"

#include <algorithm>

#include "graphfeed/server/planning/seed_digest.h"
#include "graphfeed/server/planning/seed_lists.h"

namespace graphfeed {
namespace {

// Fingerprints a loader's seeds. It hashes the user's IDs, so the result depends neither on the
// partitioning nor on how the seeds were given.
class SeedTerms {
 public:
  SeedTerms(const PartitionBook& book, const LoaderPlan& plan) : book_(book), plan_(plan) {}

  void add(const SeedList& list, const SeedGroup& run, const std::vector<uint64_t>& edge_ids) {
    const auto add_nodes = [&](SeedDigest& digest, uint32_t type,
                               const std::vector<NodeIndex>& nodes, uint64_t each = 1) {
      std::vector<UserId> ids(nodes.size());
      std::ranges::transform(nodes, ids.begin(),
                             [&](NodeIndex node) { return book_.ids(type).user_ids()[node]; });
      digest.add(list.owner, list.count * each, ids);
    };
    times_.add(list.owner, list.count, run.times);
    if (!plan_.batch.links) return add_nodes(seeds_, list.owner, run.indexes);
    const RelationSchema& relation = book_.schema().relations[list.owner];
    plan_.links.from_pairs() ? add_nodes(seeds_, relation.destination_type, run.indexes)
                             : seeds_.add(list.owner, list.count, edge_ids);
    add_nodes(sources_, relation.source_type, run.sources);
    add_nodes(negatives_, relation.destination_type, run.negatives, plan_.seed_extras().negatives);
  }

  void write_to(LoaderTerms& terms) const {
    terms["seeds"] =
        seeds_.text(plan_.batch.links && !plan_.links.from_pairs() ? "edges" : "nodes");
    terms["seeds.sources"] = sources_.text("nodes");
    terms["seeds.times"] = times_.text("times");
    terms["seeds.negatives"] = negatives_.text("nodes");
  }

 private:
  const PartitionBook& book_;
  const LoaderPlan& plan_;
  SeedDigest seeds_;
  SeedDigest sources_;
  SeedDigest times_;
  SeedDigest negatives_;
};

const RangeMap& seed_ranges(const PartitionBook& book, const LoaderPlan& plan, uint32_t owner) {
  if (!plan.batch.links) return book.node_ranges(owner);
  return plan.links.from_pairs() ? book.node_ranges(book.schema().relations[owner].destination_type)
                                 : book.edge_ranges(owner);
}

std::vector<uint64_t> count_by_partition(const PartitionBook& book, const LoaderPlan& plan,
                                         const std::vector<SeedList>& lists) {
  std::vector<uint64_t> counts(book.manifest().partition_count);
  for (const SeedList& list : lists) {
    const RangeMap& ranges = seed_ranges(book, plan, list.owner);
    list.for_each_run([&](const SeedGroup& run, const auto&) {
      for (const uint64_t index : run.indexes) ++counts[ranges.partition_of(index)];
    });
  }
  return counts;
}

}  // namespace

Scratch<uint64_t> resolve_seeds(const Cluster& cluster, const v1::RegisterLoaderRequest& request,
                                LoaderPlan& plan, LoaderTerms& terms, MemoryBudget::Claim& memory) {
  if (request.requests()) return {};
  if (request.seeds().empty() && request.links().empty())
    refuse("no seeds are given; give IDs or the name of a mask");
  const PartitionBook& book = cluster.book();
  const std::vector<SeedList> lists = list_seeds(cluster, plan, request);
  for (const SeedList& list : lists) {
    if (plan.batch.links) plan.batch.seed_relations.push_back(list.owner);
    plan.total_seeds += list.count;
  }

  const SeedSchedule schedule = plan.schedule();
  const SeedExtras extras = plan.seed_extras();
  const uint64_t seed_words = schedule.kept_seeds() * sizeof(Seed) / sizeof(uint64_t);
  const uint64_t all_words = seed_words + schedule.kept_seeds() * extras.words();
  memory.grow_reclaiming(all_words * sizeof(uint64_t), "the list of seeds");
  Scratch<uint64_t> words(all_words);
  auto* next_seed = reinterpret_cast<std::byte*>(words.data());
  uint64_t* next_extra = words.data() + seed_words;

  SeedFilter filter(schedule, schedule.keeps_some() ? count_by_partition(book, plan, lists)
                                                    : std::vector<uint64_t>());
  SeedTerms digests(book, plan);
  for (const SeedList& list : lists) {
    const RangeMap& ranges = seed_ranges(book, plan, list.owner);
    uint32_t position = 0;
    list.for_each_run([&](const SeedGroup& run, const std::vector<uint64_t>& edge_ids) {
      digests.add(list, run, edge_ids);
      for (size_t i = 0; i < run.indexes.size(); ++i, ++position) {
        if (!filter.keeps(ranges.partition_of(run.indexes[i]))) continue;
        const Seed seed{run.indexes[i], list.owner, position};
        next_seed = std::ranges::copy(std::as_bytes(std::span(&seed, 1)), next_seed).out;
        if (extras.source) *next_extra++ = run.sources[i];
        if (extras.time) *next_extra++ = run.times[i];
        next_extra =
            std::copy_n(run.negatives.data() + i * extras.negatives, extras.negatives, next_extra);
      }
    });
  }
  digests.write_to(terms);
  return words;
}

}  // namespace graphfeed
