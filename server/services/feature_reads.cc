#include "graphfeed/server/services/feature_reads.h"

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/sampler/rows/hot_nodes.h"
#include "graphfeed/sampler/rows/local_rows.h"
#include "graphfeed/sampler/rows/lookups.h"
#include "graphfeed/sampler/rows/row_gather.h"

namespace graphfeed {
namespace {

struct FeatureRead {
  ColumnId column;
  std::vector<uint64_t> rows;
  bool as_stored = false;
};

std::vector<NodeIndex> list_hot_nodes(const RangeMap& ranges,
                                      const v1::ReadNodeFeatureRequest::CachedRun& run) {
  if (run.total() > ranges.total() || run.first() > run.total() ||
      run.count() > run.total() - run.first()) {
    refuse("{} rows from row {} of a cache of {} do not fit {} nodes", run.count(), run.first(),
           run.total(), ranges.total());
  }
  const HotNodes hot(ranges, run.total());
  std::vector<NodeIndex> nodes(run.count());
  for (uint64_t i = 0; i < nodes.size(); ++i) nodes[i] = hot.at(run.first() + i);
  return nodes;
}

FeatureRead resolve_read(const v1::ReadNodeFeatureRequest& request, ServedCall& call) {
  const PartitionBook& book = call.version()->book;
  const uint32_t type = book.schema().find_node_type(request.node_type());
  return {{ColumnKind::kNodeFeature, type, book.schema().find_node_feature(type, request.name())},
          request.has_cached() ? list_hot_nodes(book.node_ranges(type), request.cached())
                               : find_nodes(book, type, request.ids(), "ID"),
          request.quantized()};
}

FeatureRead resolve_read(const v1::ReadEdgeFeatureRequest& request, ServedCall& call) {
  const Schema& schema = call.version()->book.schema();
  const uint32_t relation = schema.find_relation(from_message(request.relation()));
  FeatureRead read{
      {ColumnKind::kEdgeFeature, relation, schema.find_edge_feature(relation, request.name())}};
  call.with_cluster([&](const Cluster& cluster) {
    read.rows = find_edges(cluster, relation, rpc::unpack<uint64_t>(request.ids()));
  });
  return read;
}

// There is no payload if the rows go to memory that the caller has lent.
void send_feature(const FeatureRead& read, const std::string& memory, const LentMemory& lent,
                  ServedCall& call) {
  const uint64_t row_bytes = RowDestination{.as_stored = read.as_stored}.row_bytes(
      call.version()->book.column(read.column));
  const auto fill = [&](uint64_t first, uint64_t count, std::byte* out) {
    call.with_cluster([&](const Cluster& cluster) {
      RowGather::gather_in_pieces(cluster, read.column, std::span(read.rows).subspan(first, count),
                                  out, read.as_stored);
    });
  };
  v1::DataReply head;
  head.set_memory_socket(lent.socket_name());
  if (memory.empty())
    return call.reply_in_pieces(read.rows.size(), row_bytes, [&] { return serialize(head); }, fill);
  const Mapping out = lent.find(memory, saturating_multiply(read.rows.size(), row_bytes));
  fill(0, read.rows.size(), out.data());
  call.reply(serialize(head));
}

}  // namespace

void serve_feature_reads(CallDispatcher& calls, const LentMemory& lent) {
  const auto read = [&lent](const auto& request, const Served& call) {
    send_feature(resolve_read(request, *call), request.memory(), lent, *call);
  };
  calls.serve(rpc::kReadNodeFeature, Caller::kTrainer, read);
  calls.serve(rpc::kReadEdgeFeature, Caller::kTrainer, read);
}

}  // namespace graphfeed
