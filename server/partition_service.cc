#include "graphfeed/server/partition_service.h"

#include <algorithm>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/methods.h"
#include "graphfeed/sampler/local_rows.h"
#include "graphfeed/sampler/neighbor_picker.h"

namespace graphfeed {
namespace {

template <typename Index>
std::vector<Index> unpack_held(const PartitionBook& book, const RangeMap& ranges,
                               const std::string& bytes) {
  std::vector<Index> rows = rpc::unpack<Index>(bytes);
  for (const Index row : rows) {
    if (row >= ranges.total() || !book.holds(ranges.partition_of(row))) {
      refuse("index {} is not in a partition that this server holds", row);
    }
  }
  return rows;
}

template <typename Index>
void sample_hop(const PartitionBook& book, const v1::SampleHopRequest& request,
                rpc::Responder& responder) {
  auto results = std::make_shared<std::vector<Picks<Index>>>(request.frontiers_size());
  auto picks = results->begin();
  v1::SampleHopReply reply;
  std::vector<std::span<const std::byte>> parts;
  for (const auto& frontier : request.frontiers()) {
    if (frontier.relation() >= book.schema().relations.size()) {
      refuse("there is no relation number {}", frontier.relation());
    }
    if (frontier.fanout() < kAllNeighbors || frontier.fanout() > kMaxFanout) {
      refuse("the fanout is {} (valid: -1 to {})", frontier.fanout(), kMaxFanout);
    }
    const uint32_t type = book.schema().relations[frontier.relation()].destination_type;
    const PickRule rule{frontier.relation(),   frontier.fanout(),
                        frontier.replace(),    frontier.key(),
                        frontier.want_edges(), std::min(request.max_edges(), kMaxHopEdges)};
    pick_neighbors<Index>(
        book, rule, unpack_held<Index>(book, book.node_ranges(type), frontier.nodes()), *picks);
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
    read_local_rows(*book_, id, std::span(rows).subspan(row_, count), {buffer.get()});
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

template <typename Request>
Request parse_for(const PartitionBook& book, const std::string& bytes) {
  auto request = parse<Request>(bytes);
  if (request.partitioning_id() != book.manifest().partitioning_id) {
    refuse("the request is for the partitioning {}, and this server holds {}",
           quote(request.partitioning_id()), quote(book.manifest().partitioning_id));
  }
  return request;
}

}  // namespace

void list_masked(const PartitionBook& book, uint32_t type, uint32_t feature, uint32_t part,
                 std::vector<NodeIndex>& nodes) {
  const Column& mask = book.column({ColumnKind::kNodeFeature, type, feature});
  if (mask.row_bytes != 1) refuse("feature number {} is not a mask", feature);
  if (part >= book.manifest().partition_count || !book.holds(part)) {
    refuse("this server does not hold partition {}", part);
  }
  for (uint64_t row = 0; row < mask.ranges->size(part); ++row) {
    if (mask.shards[part][row] != std::byte{0}) nodes.push_back(mask.ranges->start(part) + row);
  }
}

rpc::Handlers partition_handlers(const PartitionBook& book) {
  using Responder = std::shared_ptr<rpc::Responder>;
  rpc::Handlers handlers;
  handlers[rpc::kSampleHop] = [&book](const std::string& bytes, const Responder& responder) {
    with_index_type(book.manifest().index_bytes, [&]<typename Index>(Index) {
      sample_hop<Index>(book, parse_for<v1::SampleHopRequest>(book, bytes), *responder);
    });
  };
  handlers[rpc::kFetchRows] = [&book](const std::string& bytes, const Responder& responder) {
    responder->reply({}, RowPayload(book, parse_for<v1::FetchRowsRequest>(book, bytes)));
  };
  handlers[rpc::kListMasked] = [&book](const std::string& bytes, const Responder& responder) {
    const auto request = parse_for<v1::ListMaskedRequest>(book, bytes);
    std::vector<NodeIndex> nodes;
    for (const uint32_t part : request.partitions()) {
      list_masked(book, request.node_type(), request.feature(), part, nodes);
    }
    responder->reply({}, rpc::payload_of(std::move(nodes)));
  };
  return handlers;
}

}  // namespace graphfeed
