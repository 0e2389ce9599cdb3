#include "graphfeed/server/services/partition_service.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/partition_book/edge_search.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/cluster/edge_lookup.h"
#include "graphfeed/sampler/cluster/held_picker.h"
#include "graphfeed/sampler/rows/masks.h"
#include "graphfeed/sampler/rows/row_gather.h"

namespace graphfeed {
namespace {

void check_held(const PartitionBook& book, const RangeMap& ranges, uint64_t row) {
  if (row >= ranges.total() || !book.holds(ranges.partition_of(row))) {
    refuse("index {} is not in a partition that this server holds", row);
  }
}

template <typename Index>
std::vector<Index> unpack_held(const PartitionBook& book, const RangeMap& ranges,
                               const std::string& bytes) {
  std::vector<Index> rows = rpc::unpack<Index>(bytes);
  for (const Index row : rows) check_held(book, ranges, row);
  return rows;
}

const RelationSchema& relation_at(const PartitionBook& book, uint64_t relation) {
  if (relation >= book.schema().relations.size())
    refuse("there is no relation number {}", relation);
  return book.schema().relations[relation];
}

void check_source(const PartitionBook& book, uint32_t type, NodeIndex source) {
  if (source >= book.node_ranges(type).total())
    refuse("there is no source with the index {}", source);
}

std::vector<Exclusion> unpack_exclusions(const v1::SampleHopRequest::Frontier& given,
                                         uint64_t nodes, std::span<const int64_t> node_times) {
  const auto pairs = rpc::unpack<std::array<uint64_t, 2>>(given.exclusions());
  const auto times = rpc::unpack<int64_t>(given.exclusion_times());
  if (!times.empty() && times.size() != pairs.size())
    refuse("there are {} times for {} exclusions", times.size(), pairs.size());
  std::vector<Exclusion> exclusions;
  for (const auto [position, source] : pairs) {
    const size_t i = exclusions.size();
    const int64_t time = !times.empty()                 ? times[i]
                         : position < node_times.size() ? node_times[position]
                                                        : 0;
    exclusions.push_back({position, source, time});
    if (position >= nodes || (i > 0 && exclusions[i - 1] >= exclusions[i]))
      refuse("exclusion {} is out of range or out of order", i);
  }
  return exclusions;
}

// A hop's request, checked and unpacked.
template <typename Index>
class HopFrontiers {
 public:
  HopFrontiers(const EdgeView& view, const v1::SampleHopRequest& request)
      : view_(view), book_(view.book()), request_(request) {
    for (const std::string& filter : request.filters()) {
      if (!std::has_single_bit(filters_.emplace_back(rpc::unpack<uint64_t>(filter)).size()))
        refuse("a filter has {} bytes (valid: a power of two, from 8)", filter.size());
    }
    for (const auto& given : request.frontiers()) add(given);
  }

  std::span<const Frontier<Index>> all() const { return frontiers_; }

 private:
  using Given = v1::SampleHopRequest::Frontier;

  const v1::RegisterLoaderRequest& options_of(const Given& given) {
    if (!request_.has_options()) {
      own_options_.emplace_back().set_strategy(given.strategy());
      own_options_.back().set_strict_time(given.strict_time());
    }
    const auto& options = request_.has_options() ? request_.options() : own_options_.back();
    if (!v1::SamplingStrategy_IsValid(options.strategy()) ||
        (options.strategy() == v1::LABOR && !request_.view().fingerprints()) ||
        (options.strategy() != v1::UNIFORM && options.strategy() != v1::VISITS &&
         given.replace())) {
      refuse("the strategy does not fit the view or the rule");
    }
    return options;
  }

  void take_nodes(const Given& given, uint32_t type, Frontier<Index>& frontier) {
    if (given.has_nodes_of()) {
      if (given.nodes_of() >= frontiers_.size() ||
          book_.manifest().listed_type(frontiers_[given.nodes_of()].rule.adjacency) != type)
        refuse("frontier {} is not an earlier one of the same node type", given.nodes_of());
      frontier.nodes = frontiers_[given.nodes_of()].nodes;
      frontier.times = frontiers_[given.nodes_of()].times;
      frontier.tags = frontiers_[given.nodes_of()].tags;
      return;
    }
    frontier.nodes =
        nodes_.emplace_back(unpack_held<Index>(book_, book_.node_ranges(type), given.nodes()));
    frontier.times = times_.emplace_back(rpc::unpack<int64_t>(given.times()));
    if (frontier.times.size() != (request_.view().time().empty() ? 0 : frontier.nodes.size()))
      refuse("there are {} times for {} nodes", frontier.times.size(), frontier.nodes.size());
    frontier.tags = tags_.emplace_back(rpc::unpack<uint64_t>(given.tags()));
    if (!frontier.tags.empty() && frontier.tags.size() != frontier.nodes.size())
      refuse("there are {} tags for {} nodes", frontier.tags.size(), frontier.nodes.size());
  }

  NodeFilter filter_of(const Given& given) const {
    if (!given.has_filter()) return {};
    if (given.filter() >= filters_.size() || given.fanout() != kAllNeighbors)
      refuse("filter {} is not in the request, or its fanout is not -1", given.filter());
    return NodeFilter(filters_[given.filter()]);
  }

  void add(const Given& given) {
    relation_at(book_, given.relation());
    const Adjacency adjacency{given.relation(), given.is_out()};
    if (!view_.has(adjacency))
      refuse("the view lacks the out-edges of relation number {}", given.relation());
    if (given.fanout() < kAllNeighbors || given.fanout() > kMaxFanout)
      refuse("the fanout is {} (valid: -1 to {})", given.fanout(), kMaxFanout);
    Frontier<Index> frontier{{adjacency,
                              given.fanout(),
                              given.replace(),
                              given.key(),
                              given.want_edges(),
                              std::min(request_.max_edges(), kMaxHopEdges),
                              &options_of(given),
                              {given.next_key(), given.turned()},
                              filter_of(given)}};
    take_nodes(given, book_.manifest().listed_type(adjacency), frontier);
    frontier.exclusions =
        exclusions_.emplace_back(unpack_exclusions(given, frontier.nodes.size(), frontier.times));
    for (const Exclusion& exclusion : frontier.exclusions)
      check_source(book_, book_.manifest().neighbor_type(adjacency), exclusion.source);
    frontiers_.push_back(frontier);
  }

  const EdgeView& view_;
  const PartitionBook& book_;
  const v1::SampleHopRequest& request_;
  std::vector<Frontier<Index>> frontiers_;
  // The storage that `frontiers_` points into.
  std::deque<v1::RegisterLoaderRequest> own_options_;
  std::vector<std::vector<Index>> nodes_;
  std::vector<std::vector<int64_t>> times_;
  std::vector<std::vector<uint64_t>> tags_;
  std::vector<std::vector<uint64_t>> filters_;
  std::vector<std::vector<Exclusion>> exclusions_;
};

template <typename Index>
void sample_hop(const Cluster& held, const EdgeView& view, const v1::SampleHopRequest& request,
                rpc::Responder& responder) {
  check_known(request.options());
  // Frontiers that share their nodes make a small request, so their number needs a bound.
  if (std::ranges::count_if(request.frontiers(), &v1::SampleHopRequest::Frontier::has_nodes_of) >
      2 * std::ssize(held.book().schema().relations))
    refuse("more frontiers share their nodes than the graph has relations, in both directions");
  const HopFrontiers<Index> frontiers(view, request);
  auto results = std::make_shared<std::vector<Picks<Index>>>(request.frontiers_size());
  // However many frontiers it has, one request must not take the server's memory.
  static const uint64_t kMostEdges = memory_limit() / 4 / (sizeof(Index) + sizeof(EdgeIndex));
  HeldPicker<Index>(held).pick(view, frontiers.all(), *results, request.may_narrow(), kMostEdges);

  v1::SampleHopReply reply;
  std::vector<std::span<const std::byte>> parts;
  for (const Frontier<Index>* frontier = frontiers.all().data(); const auto& picks : *results) {
    const bool is_narrowed = picks.counts.size() != frontier++->nodes.size();
    reply.add_edge_counts(picks.sources.size());
    if (request.may_narrow()) reply.add_node_counts(is_narrowed ? std::ssize(picks.counts) : -1);
    if (is_narrowed) parts.push_back(std::as_bytes(std::span(picks.positions)));
    parts.push_back(std::as_bytes(std::span(picks.counts)));
    parts.push_back(std::as_bytes(std::span(picks.sources)));
    parts.push_back(std::as_bytes(std::span(picks.edges)));
  }
  responder.reply(serialize(reply), rpc::payload_of(std::move(parts), std::move(results)));
}

// The rows of every selection of a request, one selection after another.
class RowPayload {
 public:
  RowPayload(const Cluster& held, const v1::FetchRowsRequest& request)
      : reservation_(reserve_working_memory(request.ByteSizeLong())),
        gather_(std::make_shared<RowGather>(held)) {
    const PartitionBook& book = held.book();
    for (const auto& selection : request.selections()) {
      if (!v1::FetchRowsRequest::Kind_IsValid(selection.kind())) {
        refuse("there is no column kind {}", static_cast<int>(selection.kind()));
      }
      const ColumnId id{static_cast<ColumnKind>(selection.kind()), selection.owner(),
                        selection.feature()};
      const Column& column = book.column(id);
      auto rows = unpack_held<uint64_t>(book, *column.ranges, selection.rows());
      if (column.row_bytes > 0 && !rows.empty()) add(id, column.row_bytes, std::move(rows));
    }
  }

  rpc::Chunk operator()() {
    for (; next_ < selections_.size(); ++next_) {
      if (rpc::Chunk chunk = selections_[next_](); !chunk.bytes.empty()) return chunk;
      selections_[next_] = nullptr;  // Frees its last chunk.
    }
    return {};
  }

 private:
  void add(ColumnId id, uint64_t row_bytes, std::vector<uint64_t> given) {
    const auto rows = std::make_shared<const std::vector<uint64_t>>(std::move(given));
    const auto pack = [id, rows, gather = gather_](uint64_t first, uint64_t count, std::byte* out) {
      const RowGather::Selection piece{.column = id,
                                       .rows = std::span(*rows).subspan(first, count),
                                       .out = out,
                                       .as_stored = true,
                                       .is_read_soon = true};
      gather->gather({&piece, 1});
    };
    selections_.push_back(rpc::gathered_in_chunks(rows->size(), row_bytes, pack));
  }

  std::shared_ptr<void> reservation_;
  std::shared_ptr<RowGather> gather_;
  std::vector<rpc::PayloadSource> selections_;
  size_t next_ = 0;
};

// A small hop runs on gRPC's thread, since switching threads would cost more than the hop.
bool is_small(const v1::SampleHopRequest& request) {
  constexpr uint64_t kMostEdges = 1 << 18;
  constexpr uint64_t kUsualDegree = 64;
  uint64_t edges = 0;
  for (const auto& frontier : request.frontiers()) {
    const uint64_t each = frontier.fanout() < 0 ? kUsualDegree : frontier.fanout();
    const uint64_t shared =
        frontier.has_nodes_of() &&
                frontier.nodes_of() < static_cast<uint32_t>(request.frontiers_size())
            ? request.frontiers(static_cast<int>(frontier.nodes_of())).nodes().size()
            : 0;
    edges = saturating_add(
        edges, saturating_multiply((frontier.nodes().size() + shared) / sizeof(uint32_t), each));
  }
  return edges <= kMostEdges;
}

void prepare_view(const v1::PrepareViewRequest& request, const Served& call) {
  check_known(request.view());
  call->with_cluster([&](const Cluster& cluster) {
    const ViewStore::View view =
        call->version()->views.prepare_here(cluster, request.view(), !request.hold());
    if (!request.hold()) return call->reply({});
    call->hold({}, [held = std::pair(call->version(), view)] {});
  });
}

}  // namespace

void serve_partitions(CallDispatcher& calls) {
  const auto serve = [&](auto method, auto action, auto... is_quick) {
    calls.serve(
        method, Caller::kPeer,
        [action](const auto& request, const Served& call) {
          action(*call->version(), request, *call);
        },
        is_quick...);
  };
  const auto always = [](const auto&) { return true; };
  using Responder = rpc::Responder;
  calls.serve(rpc::kPrepareView, Caller::kPeer, prepare_view);
  serve(
      rpc::kSampleHop,
      [](ServedVersion& version, const auto& request, Responder& responder) {
        const ViewStore::View view = version.views.find(request.view());
        with_index_type(version.book.manifest().index_bytes, [&]<typename Index>(Index) {
          sample_hop<Index>(version.held, view->view, request, responder);
        });
      },
      is_small);
  serve(
      rpc::kFetchRows,
      [](ServedVersion& version, const auto& request, Responder& responder) {
        responder.reply({}, RowPayload(version.held, request));
      },
      always);
  serve(rpc::kListMasked, [](ServedVersion& version, const auto& request, Responder& responder) {
    const auto rows = std::make_shared<Scratch<uint64_t>>();
    for (const uint32_t part : request.partitions()) {
      list_masked(version.book,
                  {request.of_edges() ? ColumnKind::kEdgeFeature : ColumnKind::kNodeFeature,
                   request.owner(), request.feature()},
                  part, *rows);
    }
    responder.reply({}, rpc::payload_of({std::as_bytes(std::span(*rows))}, rows));
  });
  serve(
      rpc::kFindEdgeIndexes,
      [](ServedVersion& version, const auto& request, Responder& responder) {
        relation_at(version.book, request.relation());
        responder.reply({}, rpc::payload_of(find_held_edges(version.book, request.relation(),
                                                            rpc::unpack<uint64_t>(request.ids()))));
      },
      always);
  serve(
      rpc::kHasEdges,
      [](ServedVersion& version, const auto& request, Responder& responder) {
        const PartitionBook& book = version.book;
        const auto pairs = rpc::unpack<NodePair>(request.pairs());
        for (const NodePair& pair : pairs) {
          const RelationSchema& relation = relation_at(book, pair.relation);
          check_source(book, relation.source_type, pair.source);
          check_held(book, book.node_ranges(relation.destination_type), pair.destination);
        }
        if (!request.view().time().empty())
          refuse("a view with times cannot be searched for pairs");
        responder.reply(
            {}, rpc::payload_of(has_local_edges(version.views.find(request.view())->view, pairs)));
      },
      always);
}

}  // namespace graphfeed
