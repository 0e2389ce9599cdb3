#pragma once

#include <set>
#include <span>

#include "graphfeed/proto/rpc/row_reader.h"
#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/tables/placement.h"

namespace graphfeed::tables {

// Takes a trainer's rows to their owners, or fetches them, with one call to each other server. This
// server's share is done while those are in flight. All of it blocks.
class RowRouter {
 public:
  // `nodes` are in range, and must outlive this.
  RowRouter(Book book, TableStore& store, Placement& placement, const v1::Table& table,
            std::span<const NodeIndex> nodes);

  // Returns the generations that the rows are of.
  std::set<uint64_t> read(std::byte* out, const InterruptCheck& check);
  void write(const HeldRows& values, const InterruptCheck& check);
  // Every owner hears of it, even one that gets no row.
  void stage(const v1::UpdateRule& rule, const v1::GradientSource& source, const HeldRows& values,
             const InterruptCheck& check);

 private:
  struct Share {
    std::vector<NodeIndex> nodes;
    std::vector<uint64_t> places;  // Among the caller's rows.
  };

  using OptionsFor = std::function<rpc::CallOptions(const Share&)>;
  void exchange(rpc::Method<v1::ShardRowsRequest, v1::ShardReply> method,
                v1::ShardRowsRequest request, const OptionsFor& options_for,
                const std::function<void(const Share&)>& do_own_share, const InterruptCheck& check);
  HeldRows select(const HeldRows& values, const Share& share) const;

  const Book book_;
  TableStore& store_;
  Placement& placement_;
  const v1::Table& table_;
  const uint64_t row_bytes_;
  std::vector<Share> shares_;  // By owner.
};

// The owner's end of those calls. The first gathers each chunk just before it is sent.
rpc::PayloadSource send_rows(std::shared_ptr<const Shard> shard, std::vector<uint64_t> rows);
// Finds the next `count` rows of a payload where they arrived.
HeldRows receive_rows(const std::shared_ptr<rpc::RowReader>& payload, uint64_t count,
                      uint64_t row_bytes);
// Blocks until the request's payload, of that size, has arrived.
std::shared_ptr<rpc::RowReader> receive_payload(rpc::Responder& responder, uint64_t bytes);

}  // namespace graphfeed::tables
