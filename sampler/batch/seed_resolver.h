#pragma once

#include <map>

#include "graphfeed/sampler/batch/batch_seeds.h"
#include "graphfeed/sampler/cluster/cluster.h"

namespace graphfeed {

// Checks the seeds that a user lists, for a loader or in a request, and finds their indexes and
// times. May block on other servers.
class SeedResolver {
 public:
  using Seeds = v1::RegisterLoaderRequest::Seeds;
  using Links = v1::RegisterLoaderRequest::Links;

  SeedResolver(const Cluster& cluster, const LoaderPlan& plan, bool skip_unknown = false)
      : cluster_(cluster), book_(cluster.book()), plan_(plan), skip_unknown_(skip_unknown) {}

  void add(const Seeds& given);
  void add(const Links& given);

  // By node type or relation. A group has input positions only if unknown seeds are skipped.
  std::map<uint32_t, SeedGroup> groups;
  std::map<uint32_t, std::vector<uint64_t>> edge_ids;  // By relation.

 private:
  std::string noun_of(uint32_t owner) const;
  // With `skip_unknown_`, an unknown ID gets an index that is out of range.
  std::vector<NodeIndex> find(uint32_t type, const std::string& ids, const char* what) const;
  void add_edges(uint32_t relation, std::vector<uint64_t> ids, const Links& given);
  void add_links(uint32_t relation, SeedGroup group, const Links& given);
  void add_negative_pairs(uint32_t relation, SeedGroup& group, const Links::Pairs& given) const;
  void add_group(uint32_t owner, SeedGroup group, const v1::RegisterLoaderRequest::Times& times);
  std::vector<int64_t> stored_times(uint32_t owner, std::span<const uint64_t> indexes) const;

  const Cluster& cluster_;
  const PartitionBook& book_;
  const LoaderPlan& plan_;
  const bool skip_unknown_;
};

}  // namespace graphfeed
