#include "book_uses.h"

#include <sanitizer/asan_interface.h>
#include <unistd.h>

#include <array>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/cluster/edge_lookup.h"
#include "graphfeed/sampler/cluster/held_picker.h"
#include "graphfeed/sampler/kernels/numbers.h"
#include "graphfeed/sampler/rows/cache/cache_choice.h"
#include "graphfeed/sampler/rows/lookups.h"
#include "graphfeed/sampler/rows/masks.h"
#include "graphfeed/server/services/graph_reads.h"
#include "graphfeed/server/views/view_builder.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

// Over two groups of nodes, so that the picker's stages overlap.
constexpr uint64_t kMostRows = 40;

template <typename Index = uint64_t>
std::vector<Index> some_below(uint64_t bound, Input& input) {
  std::vector<Index> rows(bound == 0 ? 0 : input.below(kMostRows));
  for (Index& row : rows) row = input.below(bound);
  return rows;
}

bool all_below(const auto& values, uint64_t bound) {
  return std::ranges::all_of(values, [&](uint64_t value) { return value < bound; });
}

void check_found(std::span<const EdgeIndex> edges, const RelationSchema& relation) {
  for (const EdgeIndex edge : edges)
    expect(edge == kNoEdge || edge < relation.count, "an edge that is found is in range");
}

class Uses {
 public:
  Uses(const PartitionBook& book, Input& input)
      : book_(book),
        input_(input),
        cluster_(book),
        type_(input.below(book.schema().node_types.size())),
        relation_(input.below(book.schema().relations.size())),
        edges_(book.schema().relations[relation_]),
        source_count_(book.node_ranges(edges_.source_type).total()),
        destination_count_(book.node_ranges(edges_.destination_type).total()) {}

  void look_up_ids() {
    const IdMap& ids = book_.ids(type_);
    std::vector<UserId> wanted{input_.number<UserId>(), input_.number<int8_t>()};
    for (const NodeIndex node : some_below(ids.user_ids().size(), input_))
      wanted.push_back(ids.user_ids()[node]);
    for (const UserId id : wanted) {
      const auto found = ids.find(id);
      expect(!found || ids.user_ids()[*found] == id, "a node that is found has the ID");
    }
    ids.is_dense();
    ids.describe_valid();
  }

  void read_features() {
    for_each_feature([&](ColumnId column, const FeatureSchema&) {
      gather_rows(cluster_, column, some_below(book_.column(column).ranges->total(), input_));
    });
  }

  void find_masks() {
    for_each_feature([&](ColumnId column, const FeatureSchema& feature) {
      if (!feature.is_mask()) return;
      const uint64_t limit = column.kind == ColumnKind::kEdgeFeature
                                 ? edges_.id_count()
                                 : book_.column(column).ranges->total();
      expect(read_mask(cluster_, column).size() == limit, "a mask covers every row");
      Scratch<uint64_t> rows;
      for (const uint32_t part : book_.held()) list_masked(book_, column, part, rows);
      expect(all_below(rows, limit), "masked rows are in range");
    });
  }

  void find_ends() {
    const std::vector<uint64_t> ids = some_below(edges_.id_count() + 1, input_);
    const std::vector<EdgeIndex> edges = search_edges(cluster_, relation_, ids);
    check_found(edges, edges_);
    v1::FindEdgesRequest request;
    *request.mutable_relation() = to_message(book_.schema().relation_name(relation_));
    for (size_t i = 0; i < ids.size(); ++i) {
      if (edges[i] != kNoEdge) *request.mutable_ids() += rpc::pack<uint64_t>({&ids[i], 1});
    }
    answer(cluster_, request);
  }

  void count_degrees() {
    const bool is_out = edges_.out_edges && input_.flag();
    const Mapping degrees =
        gather_rows(cluster_, {is_out ? ColumnKind::kOutDegree : ColumnKind::kInDegree, relation_},
                    some_below(is_out ? source_count_ : destination_count_, input_));
    expect(all_below(degrees.values<uint64_t>(), edges_.count + 1), "degrees are in range");
  }

  void look_up_edges() {
    std::vector<NodePair> pairs;
    for (const NodeIndex destination : some_below(destination_count_, input_)) {
      if (source_count_ > 0) pairs.push_back({relation_, input_.below(source_count_), destination});
    }
    has_local_edges(EdgeView(book_), pairs);
  }

  void sample() {
    // The sample of format 1 has only "count".
    static constexpr std::array kTimes{"", "joined", "when", "count"};
    v1::EdgeViewSpec spec;
    if (input_.flag()) spec.set_edge_mask(if_present("seen"));
    if (input_.flag()) spec.set_weight(if_present("weight") + if_present("count"));
    spec.set_time(if_present(input_.one_of(kTimes)));
    spec.set_fingerprints(input_.flag());
    if (edges_.out_edges && input_.flag()) {
      spec.add_out_lists()->set_relation(relation_);
      spec.mutable_out_lists(0)->set_with_edges(true);
    }
    const EdgeView view(
        book_, spec.ByteSizeLong() > 0 ? build_view(cluster_, spec, [](uint64_t) {}) : UniqueFd());
    with_index_type(book_.manifest().index_bytes,
                    [&]<typename Index>(Index) { pick<Index>(view, spec); });
  }

 private:
  std::string if_present(const std::string& feature) const {
    const auto has = [&](const auto& owner) {
      return std::ranges::count(owner.features, feature, &FeatureSchema::name) > 0;
    };
    const Schema& schema = book_.schema();
    return std::ranges::any_of(schema.node_types, has) || std::ranges::any_of(schema.relations, has)
               ? feature
               : "";
  }

  void for_each_feature(auto use) {
    const auto& features = book_.schema().node_types[type_].features;
    for (uint32_t i = 0; i < features.size(); ++i)
      use({ColumnKind::kNodeFeature, type_, i}, features[i]);
    for (uint32_t i = 0; i < edges_.features.size(); ++i)
      use({ColumnKind::kEdgeFeature, relation_, i}, edges_.features[i]);
  }

  PickRule choose_rule(const v1::EdgeViewSpec& spec, v1::RegisterLoaderRequest& options) {
    static constexpr std::array<int64_t, 7> kFanouts{kAllNeighbors, 0, 1, 2, 3, 9, 70};
    options.set_strategy(
        static_cast<v1::SamplingStrategy>(input_.below(spec.fingerprints() ? 3 : 2)));
    options.set_strict_time(input_.flag());
    return {.adjacency = {relation_, !spec.out_lists().empty()},
            .fanout = input_.one_of(kFanouts),
            .replace = input_.flag() && options.strategy() == v1::UNIFORM,
            .key = input_.number<uint8_t>(),
            .want_edges = input_.flag(),
            .max_edges = kMaxHopEdges,
            .options = &options};
  }

  template <typename Index>
  void pick(const EdgeView& view, const v1::EdgeViewSpec& spec) {
    v1::RegisterLoaderRequest options;
    PickRule rule = choose_rule(spec, options);
    const std::array<uint64_t, 1> filter{input_.number<uint8_t>()};
    if (rule.fanout == kAllNeighbors && filter[0] != 0) rule.among = NodeFilter(filter);
    if (input_.flag()) options.mutable_time_window()->set_integer(input_.below(4));
    const uint64_t source_count = rule.adjacency.is_out ? destination_count_ : source_count_;
    const auto nodes =
        some_below<Index>(rule.adjacency.is_out ? source_count_ : destination_count_, input_);
    std::vector<int64_t> times(spec.time().empty() ? 0 : nodes.size());
    for (int64_t& time : times) {
      const uint32_t tick = input_.below(10);
      time = tick == 9 ? INT64_MIN : spec.time() == "when" ? time_key(tick) : tick;
    }
    std::set<Exclusion> excluded;
    for (const uint64_t position : some_below(nodes.size(), input_)) {
      if (source_count > 0)
        excluded.insert(
            {position, input_.below(source_count), times.empty() ? 0 : times[position]});
    }
    const std::vector exclusions(excluded.begin(), excluded.end());

    Picks<Index> picks;
    const Frontier<Index> frontier{rule, nodes, times, exclusions};
    HeldPicker<Index>(cluster_).pick(view, {&frontier, 1}, {&picks, 1}, !input_.flag());
    // The rest of a batch's way takes these on trust.
    uint64_t total = 0;
    for (const uint32_t count : picks.counts) total += count;
    expect(picks.sources.size() == total && picks.edges.size() == (rule.want_edges ? total : 0),
           "the counts add up to the picks");
    expect(picks.counts.size() <= nodes.size() && all_below(picks.positions, nodes.size()) &&
               (picks.positions.empty() || picks.positions.size() == picks.counts.size()),
           "each count is of a node of the frontier");
    expect(all_below(picks.sources, source_count), "picked sources are in range");
    expect(all_below(picks.edges, edges_.count), "picked edges are in range");
  }

  const PartitionBook& book_;
  Input& input_;
  const Cluster cluster_;
  const uint32_t type_;
  const uint32_t relation_;
  const RelationSchema& edges_;
  const uint64_t source_count_;
  const uint64_t destination_count_;
};

}  // namespace

void guard_arrays(const PartitionBook& book) {
  for (const auto& [name, array] : book.arrays().all()) {
    const std::byte* end = array.data() + array.size();
    ASAN_POISON_MEMORY_REGION(end, -reinterpret_cast<uintptr_t>(end) % getpagesize());
  }
  // Arrays share pages.
  for (const auto& [name, array] : book.arrays().all())
    ASAN_UNPOISON_MEMORY_REGION(array.data(), array.size());
}

bool has_sound_arrays(const PartitionBook& book) {
  const uint32_t types = book.schema().node_types.size();
  try {
    for (uint32_t type = 0; type < types; ++type) verify_nodes(book, type);
    for (uint32_t relation = 0; relation < book.schema().relations.size(); ++relation)
      verify_edges(book, relation);
    for (uint32_t type = 0; type < types; ++type) verify_relation_lists(book, type);
    return true;
  } catch (const Error& error) {
    expect(error.code() == ErrorCode::kDamagedData &&
               std::string_view(error.what()).find(book.folder()) != std::string_view::npos,
           "verifying names a damaged file", error.what());
    return false;
  }
}

void use_whole_book(const PartitionBook& book, Input& input) {
  static constexpr std::array kUses{&Uses::sample,     &Uses::sample,        &Uses::sample,
                                    &Uses::find_masks, &Uses::look_up_ids,   &Uses::read_features,
                                    &Uses::find_ends,  &Uses::look_up_edges, &Uses::count_degrees};
  if (book.schema().relations.empty()) return;
  Uses uses(book, input);
  (uses.*input.one_of(kUses))();
}

void use_partial_book(const PartitionBook& book, Input& input) {
  for (uint32_t relation = 0; const RelationSchema& edges : book.schema().relations)
    check_found(find_held_edges(book, relation++, some_below(edges.id_count() + 1, input)), edges);

  std::vector<uint64_t> row_bytes(book.schema().node_types.size());
  for (uint64_t& bytes : row_bytes) bytes = input.below(16);
  const uint64_t budget = input.number<uint8_t>();
  const auto chosen = choose_cached_nodes(book, row_bytes, budget);
  uint64_t spent = 0;
  for (uint32_t type = 0; type < row_bytes.size(); ++type) {
    const RangeMap& ranges = book.node_ranges(type);
    for (const NodeIndex node : chosen[type]) {
      expect(node < ranges.total() && !book.holds(ranges.partition_of(node)),
             "a cached node is held elsewhere");
      spent += row_bytes[type];
    }
  }
  expect(spent <= budget, "the cache keeps to its budget");
}

}  // namespace graphfeed::fuzz
