#include "graphfeed/server/planning/seed_lists.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/common/feature_search.h"
#include "graphfeed/common/work_context.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/batch/seed_resolver.h"
#include "graphfeed/sampler/rows/lookups.h"
#include "graphfeed/sampler/rows/masks.h"

namespace graphfeed {
namespace {

using GivenSeeds = v1::RegisterLoaderRequest::Seeds;
using GivenLinks = v1::RegisterLoaderRequest::Links;

constexpr uint64_t kRunSeeds = 1 << 16;

struct SeedRun {
  // The last run takes all remaining bytes, so that a list that is too long is noticed.
  std::string of(const std::string& words, uint64_t each = 1) const {
    const uint64_t bytes = each * sizeof(uint64_t);
    return words.substr(std::min(first * bytes, words.size()),
                        is_last ? words.npos : count * bytes);
  }

  uint64_t first;
  uint64_t count;
  bool is_last;
};

// Yields, in order, the IDs of the seeds that a mask or `all` selects.
class ChosenIds {
 public:
  // `is_set` is by index for nodes and by ID for edges, or null for all. `nodes` is null for edges.
  ChosenIds(std::shared_ptr<const std::vector<bool>> is_set, const IdMap* nodes)
      : is_set_(std::move(is_set)), nodes_(nodes) {}

  std::string next(uint64_t count) {
    std::vector<UserId> ids;
    for (; ids.size() < count; ++rank_) {
      const uint64_t row = nodes_ ? nodes_->index_at_rank(rank_) : rank_;
      if (!is_set_ || (*is_set_)[row])
        ids.push_back(nodes_ ? nodes_->user_ids()[row] : static_cast<UserId>(row));
    }
    return rpc::pack<UserId>(ids);
  }

 private:
  std::shared_ptr<const std::vector<bool>> is_set_;
  const IdMap* nodes_;
  uint64_t rank_ = 0;
};

class SeedLister {
 public:
  SeedLister(const Cluster& cluster, const LoaderPlan& plan)
      : cluster_(cluster), schema_(cluster.book().schema()), plan_(plan) {}

  void add(const GivenSeeds& given) {
    if (given.has_mask()) {
      for (const auto& [type, feature] :
           find_node_features(schema_, given.node_type(), given.mask()))
        add_chosen(given, type, read_mask(cluster_, {ColumnKind::kNodeFeature, type, feature}));
      return;
    }
    const uint32_t type = schema_.find_node_type(given.node_type());
    if (given.all()) return add(given, type, schema_.node_types[type].count, nullptr);
    add(given, type,
        given.has_strings() ? given.strings().strings_size() : given.ids().size() / sizeof(UserId),
        nullptr);
  }

  void add(const GivenLinks& given) {
    const RelationName name = from_message(given.relation());
    if (given.has_mask()) {
      for (const auto& [relation, feature] : find_edge_features(schema_, name, given.mask()))
        add_chosen(given, relation,
                   read_mask(cluster_, {ColumnKind::kEdgeFeature, relation, feature}));
      return;
    }
    const uint32_t relation = schema_.find_relation(name);
    if (given.all() && schema_.relations[relation].removed > 0)
      return add_chosen(given, relation, find_remaining_edges(relation));
    const std::string& listed = given.has_pairs() ? given.pairs().destinations() : given.ids();
    add(given, relation,
        given.all() ? schema_.relations[relation].count : listed.size() / sizeof(UserId), nullptr);
  }

  std::map<uint32_t, SeedList> lists;

 private:
  std::vector<bool> find_remaining_edges(uint32_t relation) const {
    std::vector<bool> remains(schema_.relations[relation].id_count());
    for (uint64_t first = 0; first < remains.size(); first += kRunSeeds) {
      std::vector<uint64_t> ids(std::min(kRunSeeds, remains.size() - first));
      std::iota(ids.begin(), ids.end(), first);
      for (uint64_t id = first; const EdgeIndex edge : search_edges(cluster_, relation, ids))
        remains[id++] = edge != kNoEdge;
    }
    return remains;
  }

  template <typename Given>
  void add_chosen(const Given& given, uint32_t owner, std::vector<bool> is_set) {
    const uint64_t count = std::count(is_set.begin(), is_set.end(), true);
    add(given, owner, count, std::make_shared<std::vector<bool>>(std::move(is_set)));
  }

  template <typename Given>
  void add(const Given& given, uint32_t owner, uint64_t count,
           std::shared_ptr<const std::vector<bool>> is_set) {
    if (count > UINT32_MAX) refuse("there are over 2^32 seeds");
    const std::shared_ptr<void> reservation =
        reserve_working_memory(is_set ? is_set->size() / 8 : 0);
    const ChosenIds chosen(std::move(is_set),
                           plan_.batch.links ? nullptr : &cluster_.book().ids(owner));
    const auto for_each_run = [=, &given, lister = SeedLister(cluster_, plan_),
                               reserved = reservation](const SeedList::Visit& visit) {
      try {
        lister.visit_runs(given, owner, count, kRunSeeds, chosen, visit);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kInvalidArgument || count <= kRunSeeds) throw;
        // The error gives a position within the run. Resolve the whole list to get the true
        // position.
        const auto whole = reserve_working_memory(4 * count * sizeof(uint64_t));
        lister.visit_runs(given, owner, count, count, chosen, [](const auto&, const auto&) {});
        throw;
      }
    };
    if (lists.try_emplace(owner, owner, count, for_each_run).second) return;
    refuse("{} seeds are given twice",
           plan_.batch.links ? schema_.edge_noun(owner) : schema_.node_noun(owner));
  }

  template <typename Given>
  void visit_runs(const Given& given, uint32_t owner, uint64_t count, uint64_t run_seeds,
                  ChosenIds chosen, const SeedList::Visit& visit) const {
    for (SeedRun run{}; !run.is_last; run.first += run.count) {
      check_still_wanted();
      run.count = std::min(run_seeds, count - run.first);
      run.is_last = run.first + run.count == count;
      Given part = cut(given, owner, run);
      if (given.has_mask() || given.all()) part.set_ids(chosen.next(run.count));
      const v1::RegisterLoaderRequest::Times& times = given.times();
      if (times.has_integers()) part.mutable_times()->set_integers(run.of(times.integers()));
      if (times.has_floats()) part.mutable_times()->set_floats(run.of(times.floats()));
      part.mutable_times()->set_unit(times.unit());
      SeedResolver resolver(cluster_, plan_);
      resolver.add(part);
      visit(resolver.groups.at(owner), resolver.edge_ids[owner]);
    }
  }

  GivenSeeds cut(const GivenSeeds& given, uint32_t type, const SeedRun& run) const {
    GivenSeeds part;
    part.set_node_type(schema_.node_types[type].name);
    part.set_ids(run.of(given.ids()));
    if (given.has_strings()) {
      const auto first = given.strings().strings().begin() + static_cast<int>(run.first);
      part.mutable_strings()->mutable_strings()->Assign(first, first + static_cast<int>(run.count));
    }
    return part;
  }

  GivenLinks cut(const GivenLinks& given, uint32_t relation, const SeedRun& run) const {
    GivenLinks part;
    *part.mutable_relation() = to_message(schema_.relation_name(relation));
    part.set_ids(run.of(given.ids()));
    if (given.has_pairs()) {
      part.mutable_pairs()->set_sources(run.of(given.pairs().sources()));
      part.mutable_pairs()->set_destinations(run.of(given.pairs().destinations()));
    }
    part.set_negatives(run.of(given.negatives(), plan_.seed_extras().negatives));
    if (given.has_negative_pairs()) part.mutable_negative_pairs();
    return part;
  }

  const Cluster& cluster_;
  const Schema& schema_;
  const LoaderPlan& plan_;
};

}  // namespace

std::vector<SeedList> list_seeds(const Cluster& cluster, const LoaderPlan& plan,
                                 const v1::RegisterLoaderRequest& request) {
  SeedLister lister(cluster, plan);
  for (const auto& given : request.seeds()) lister.add(given);
  for (const auto& given : request.links()) lister.add(given);
  std::vector<SeedList> lists;
  lists.reserve(lister.lists.size());
  for (auto& [owner, list] : lister.lists) lists.push_back(std::move(list));
  return lists;
}

}  // namespace graphfeed
