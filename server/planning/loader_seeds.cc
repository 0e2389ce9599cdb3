#include "graphfeed/server/planning/loader_seeds.h"

#include <algorithm>

#include "graphfeed/sampler/batch/seed_resolver.h"
#include "graphfeed/server/planning/seed_digest.h"

namespace graphfeed {
namespace {

// By the users' IDs, so that neither the partitioning nor the way of naming them matters.
void add_seed_terms(const PartitionBook& book, const LoaderPlan& plan, const SeedResolver& resolved,
                    LoaderTerms& terms) {
  const auto user_ids = [&](uint32_t type, const std::vector<NodeIndex>& nodes) {
    std::vector<UserId> ids(nodes.size());
    std::ranges::transform(nodes, ids.begin(),
                           [&](NodeIndex node) { return book.ids(type).user_ids()[node]; });
    return ids;
  };
  SeedDigest seeds;
  SeedDigest sources;
  SeedDigest times;
  SeedDigest negatives;
  for (const auto& [owner, group] : resolved.groups) {
    times.add(owner, group.times);
    if (!plan.batch.links) {
      seeds.add(owner, user_ids(owner, group.indexes));
      continue;
    }
    const RelationSchema& relation = book.schema().relations[owner];
    plan.links.from_pairs() ? seeds.add(owner, user_ids(relation.destination_type, group.indexes))
                            : seeds.add(owner, resolved.edge_ids.at(owner));
    sources.add(owner, user_ids(relation.source_type, group.sources));
    negatives.add(owner, user_ids(relation.destination_type, group.negatives));
  }
  terms["seeds"] = seeds.text(plan.batch.links && !plan.links.from_pairs() ? "edges" : "nodes");
  terms["seeds.sources"] = sources.text("nodes");
  terms["seeds.times"] = times.text("times");
  terms["seeds.negatives"] = negatives.text("nodes");
}

const RangeMap& seed_ranges(const PartitionBook& book, const LoaderPlan& plan, uint32_t owner) {
  if (!plan.batch.links) return book.node_ranges(owner);
  return plan.links.from_pairs() ? book.node_ranges(book.schema().relations[owner].destination_type)
                                 : book.edge_ranges(owner);
}

std::vector<uint64_t> pack_seed_table(const SeedResolver& resolved, const std::vector<bool>& kept,
                                      SeedExtras extras) {
  const uint64_t count = std::count(kept.begin(), kept.end(), true);
  const uint64_t seed_words = count * sizeof(Seed) / sizeof(uint64_t);
  std::vector<uint64_t> words(seed_words + count * extras.words());
  auto* next_seed = reinterpret_cast<std::byte*>(words.data());
  uint64_t* next_extra = words.data() + seed_words;
  auto is_kept = kept.begin();
  for (const auto& [owner, group] : resolved.groups) {
    for (uint32_t i = 0; i < group.indexes.size(); ++i) {
      if (!*is_kept++) continue;
      const Seed seed{group.indexes[i], owner, i};
      next_seed = std::ranges::copy(std::as_bytes(std::span(&seed, 1)), next_seed).out;
      if (extras.source) *next_extra++ = group.sources[i];
      if (extras.time) *next_extra++ = group.times[i];
      next_extra =
          std::copy_n(group.negatives.data() + i * extras.negatives, extras.negatives, next_extra);
    }
  }
  return words;
}

}  // namespace

std::vector<uint64_t> resolve_seeds(const Cluster& cluster,
                                    const v1::RegisterLoaderRequest& request, LoaderPlan& plan,
                                    LoaderTerms& terms) {
  if (request.requests()) return {};
  if (request.seeds().empty() && request.links().empty())
    refuse("no seeds are given; give IDs or the name of a mask");
  SeedResolver resolver(cluster, plan);
  for (const auto& given : request.seeds()) resolver.add(given);
  for (const auto& given : request.links()) resolver.add(given);
  add_seed_terms(cluster.book(), plan, resolver, terms);

  std::vector<uint16_t> partitions;
  for (const auto& [owner, group] : resolver.groups) {
    if (plan.batch.links) plan.batch.seed_relations.push_back(owner);
    const RangeMap& ranges = seed_ranges(cluster.book(), plan, owner);
    for (const uint64_t index : group.indexes) partitions.push_back(ranges.partition_of(index));
  }
  plan.total_seeds = partitions.size();
  return pack_seed_table(resolver, plan.schedule().keep(partitions), plan.seed_extras());
}

}  // namespace graphfeed
