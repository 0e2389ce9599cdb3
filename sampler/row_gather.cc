#include "graphfeed/sampler/row_gather.h"

#include <algorithm>
#include <list>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/methods.h"
#include "graphfeed/sampler/local_rows.h"

namespace graphfeed {

// Asks one server for its shares, and copies each row from gRPC's buffers to its place.
class RowGather::Request {
 public:
  Request(const Cluster& cluster, uint32_t holder, std::span<const Selection> selections,
          std::span<const Share> shares)
      : call_(cluster.channel(holder), rpc::kFetchRows, prepare(cluster.book(), selections, shares),
              {.on_payload = reader_.sink()}) {}

  void wait() {
    call_.wait();
    reader_.finish();
  }

 private:
  std::string prepare(const PartitionBook& book, std::span<const Selection> selections,
                      std::span<const Share> shares) {
    v1::FetchRowsRequest request;
    request.set_partitioning_id(book.manifest().partitioning_id);
    for (size_t i = 0; i < selections.size(); ++i) {
      if (shares[i].rows.empty()) continue;
      const ColumnId column = selections[i].column;
      auto& selection = *request.add_selections();
      selection.set_kind(static_cast<v1::FetchRowsRequest::Kind>(column.kind));
      selection.set_owner(column.owner);
      selection.set_feature(column.feature);
      selection.set_rows(rpc::pack<uint64_t>(shares[i].rows));
      reader_.expect_rows(selections[i].out, book.column(column).row_bytes, shares[i].positions);
    }
    return serialize(request);
  }

  rpc::PayloadReader reader_;
  rpc::Call call_;
};

void RowGather::split(const Selection& selection, size_t position) {
  for (auto& shares : shares_) {
    if (shares.size() <= position) shares.resize(position + 1);
    shares[position].rows.clear();
    shares[position].positions.clear();
  }
  const RangeMap& ranges = *cluster_.book().column(selection.column).ranges;
  std::visit(
      [&](auto rows) {
        for (uint32_t i = 0; i < rows.size(); ++i) {
          Share& share = shares_[cluster_.holder_of(ranges.partition_of(rows[i]))][position];
          share.rows.push_back(rows[i]);
          share.positions.push_back(i);
        }
      },
      selection.rows);
}

void RowGather::gather(std::span<const Selection> selections) {
  const PartitionBook& book = cluster_.book();
  if (book.holds_all()) {
    for (const Selection& selection : selections) {
      const RowDestination destination{.data = selection.out, .stream = true};
      std::visit([&](auto rows) { read_local_rows(book, selection.column, rows, destination); },
                 selection.rows);
    }
    return;
  }

  for (size_t i = 0; i < selections.size(); ++i) split(selections[i], i);
  std::list<Request> requests;
  for (uint32_t holder = Cluster::kLocal + 1; holder < shares_.size(); ++holder) {
    const auto shares = std::span(shares_[holder]).first(selections.size());
    if (std::ranges::any_of(shares, [](const Share& share) { return !share.rows.empty(); })) {
      requests.emplace_back(cluster_, holder, selections, shares);
    }
  }
  for (size_t i = 0; i < selections.size(); ++i) {
    const Share& share = shares_[Cluster::kLocal][i];
    read_local_rows<uint64_t>(book, selections[i].column, share.rows,
                              {selections[i].out, share.positions.data()});
  }
  for (Request& request : requests) request.wait();
}

}  // namespace graphfeed
