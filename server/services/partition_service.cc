#include "graphfeed/server/services/partition_service.h"

#include <algorithm>
#include <array>

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/cluster/edge_lookup.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"
#include "graphfeed/sampler/rows/local_rows.h"
#include "graphfeed/sampler/rows/masks.h"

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

void check_source(const PartitionBook& book, const RelationSchema& relation, NodeIndex source) {
  if (source >= book.node_ranges(relation.source_type).total())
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

template <typename Index>
void pick(const EdgeView& view, const v1::SampleHopRequest& request,
          const v1::SampleHopRequest::Frontier& given, uint64_t room, Picks<Index>& picks) {
  const PartitionBook& book = view.book();
  const RelationSchema& relation = relation_at(book, given.relation());
  if (given.fanout() < kAllNeighbors || given.fanout() > kMaxFanout)
    refuse("the fanout is {} (valid: -1 to {})", given.fanout(), kMaxFanout);
  v1::RegisterLoaderRequest frontiers_own;
  frontiers_own.set_strategy(given.strategy());
  frontiers_own.set_strict_time(given.strict_time());
  const v1::RegisterLoaderRequest& options =
      request.has_options() ? request.options() : frontiers_own;
  if (!v1::SamplingStrategy_IsValid(options.strategy()) ||
      (options.strategy() == v1::LABOR && !request.view().fingerprints()) ||
      (options.strategy() != v1::UNIFORM && given.replace())) {
    refuse("the strategy does not fit the view or the rule");
  }
  const auto nodes =
      unpack_held<Index>(book, book.node_ranges(relation.destination_type), given.nodes());
  const auto times = rpc::unpack<int64_t>(given.times());
  if (times.size() != (request.view().time().empty() ? 0 : nodes.size()))
    refuse("there are {} times for {} nodes", times.size(), nodes.size());
  const auto exclusions = unpack_exclusions(given, nodes.size(), times);
  for (const Exclusion& exclusion : exclusions) check_source(book, relation, exclusion.source);
  const PickRule rule{given.relation(),   given.fanout(),
                      given.replace(),    given.key(),
                      given.want_edges(), std::min({request.max_edges(), kMaxHopEdges, room}),
                      &options,           {given.next_key(), given.turned()}};
  pick_neighbors<Index>(view, {rule, nodes, times, exclusions}, picks);
}

template <typename Index>
void sample_hop(const EdgeView& view, const v1::SampleHopRequest& request,
                rpc::Responder& responder) {
  check_known(request.options());
  auto results = std::make_shared<std::vector<Picks<Index>>>(request.frontiers_size());
  auto picks = results->begin();
  v1::SampleHopReply reply;
  std::vector<std::span<const std::byte>> parts;
  // However many frontiers it has, one request must not take the server's memory.
  static const uint64_t kMostEdges = memory_limit() / 4 / (sizeof(Index) + sizeof(EdgeIndex));
  uint64_t room = kMostEdges;
  for (const auto& frontier : request.frontiers()) {
    pick(view, request, frontier, room, *picks);
    room -= picks->sources.size();
    reply.add_edge_counts(picks->sources.size());
    parts.push_back(std::as_bytes(std::span(picks->counts)));
    parts.push_back(std::as_bytes(std::span(picks->sources)));
    parts.push_back(std::as_bytes(std::span(picks->edges)));
    ++picks;
  }
  responder.reply(serialize(reply), rpc::payload_of(std::move(parts), std::move(results)));
}

// Gathers each chunk just before it is sent, so a reply of any size takes little memory.
class RowPayload {
 public:
  RowPayload(const PartitionBook& book, const v1::FetchRowsRequest& request) : book_(&book) {
    for (const auto& selection : request.selections()) {
      if (!v1::FetchRowsRequest::Kind_IsValid(selection.kind())) {
        refuse("there is no column kind {}", static_cast<int>(selection.kind()));
      }
      const ColumnId id{static_cast<ColumnKind>(selection.kind()), selection.owner(),
                        selection.feature()};
      const Column& column = book.column(id);
      auto rows = unpack_held<uint64_t>(book, *column.ranges, selection.rows());
      if (column.row_bytes > 0 && !rows.empty())
        selections_.push_back({id, column.row_bytes, std::move(rows)});
    }
  }

  rpc::Chunk operator()() {
    if (rpc::Chunk rest = gathered_ ? gathered_() : rpc::Chunk(); !rest.bytes.empty()) return rest;
    if (selection_ == selections_.size()) return {};

    const auto& [id, row_bytes, rows] = selections_[selection_];
    const uint64_t count =
        std::clamp<uint64_t>(rpc::kChunkBytes / row_bytes, 1, rows.size() - row_);
    const std::shared_ptr<std::byte[]> buffer(new std::byte[count * row_bytes]);
    read_local_rows(*book_, id, std::span(rows).subspan(row_, count),
                    {.data = buffer.get(), .as_stored = true});
    row_ += count;
    if (row_ == rows.size()) {
      row_ = 0;
      ++selection_;
    }
    gathered_ = rpc::payload_of({{buffer.get(), count * row_bytes}}, buffer);
    return gathered_();
  }

 private:
  struct Selection {
    ColumnId id;
    uint64_t row_bytes;
    std::vector<uint64_t> rows;
  };

  const PartitionBook* book_;
  std::vector<Selection> selections_;
  size_t selection_ = 0;
  uint64_t row_ = 0;
  rpc::PayloadSource gathered_;  // More than one chunk only if a single row is.
};

}  // namespace

void check_partitioning(const PartitionBook& book, const std::string& partitioning_id) {
  if (partitioning_id == book.manifest().partitioning_id) return;
  // The caller then looks for the right server, and finds out which one is wrong.
  fail(ErrorCode::kUnavailable, "the request is for the partitioning {}, and this server holds {}",
       quote(partitioning_id), quote(book.manifest().partitioning_id));
}

void check_callers_partitioning(const PartitionBook& book, const std::string& address,
                                const std::string& partitioning_id) {
  if (partitioning_id.empty() || partitioning_id == book.manifest().partitioning_id) return;
  fail(ErrorCode::kDamagedData,
       "the server at {} now holds partitions from another run of the partitioner", address);
}

rpc::Handlers partition_handlers(const PartitionBook& book, ViewStore& views) {
  rpc::Handlers handlers;
  const auto serve = [&](auto method, auto action) {
    rpc::serve(handlers, method, [&book, action](const auto& request, const auto& responder) {
      check_partitioning(book, request.partitioning_id());
      action(request, *responder);
    });
  };
  serve(rpc::kSampleHop, [&](const v1::SampleHopRequest& request, rpc::Responder& responder) {
    with_index_type(book.manifest().index_bytes, [&]<typename Index>(Index) {
      sample_hop<Index>(views.find(request.view()).view, request, responder);
    });
  });
  serve(rpc::kFetchRows, [&](const v1::FetchRowsRequest& request, rpc::Responder& responder) {
    responder.reply({}, RowPayload(book, request));
  });
  serve(rpc::kListMasked, [&](const v1::ListMaskedRequest& request, rpc::Responder& responder) {
    std::vector<uint64_t> rows;
    for (const uint32_t part : request.partitions()) {
      list_masked(book,
                  {request.of_edges() ? ColumnKind::kEdgeFeature : ColumnKind::kNodeFeature,
                   request.owner(), request.feature()},
                  part, rows);
    }
    responder.reply({}, rpc::payload_of(std::move(rows)));
  });
  serve(rpc::kHasEdges, [&](const v1::HasEdgesRequest& request, rpc::Responder& responder) {
    const auto pairs = rpc::unpack<NodePair>(request.pairs());
    for (const NodePair& pair : pairs) {
      const RelationSchema& relation = relation_at(book, pair.relation);
      check_source(book, relation, pair.source);
      check_held(book, book.node_ranges(relation.destination_type), pair.destination);
    }
    responder.reply({}, rpc::payload_of(has_local_edges(views.find({}).view, pairs)));
  });
  return handlers;
}

}  // namespace graphfeed
