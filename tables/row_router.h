#pragma once

#include <set>
#include <span>

#include "graphfeed/proto/rpc/row_reader.h"
#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/tables/placement.h"

namespace graphfeed::tables {

// Sends a trainer's rows to their owners, or fetches them, with one call to each other server. This
// server's rows are handled while those calls are in flight. Every method blocks.
class RowRouter {
 public:
  // `nodes` are in range, and must outlive this.
  RowRouter(Book book, TableStore& store, Placement& placement, const v1::Table& table,
            std::span<const NodeIndex> nodes);

  // Returns the generations of the rows that were read.
  std::set<uint64_t> read(std::byte* out, const InterruptCheck& check);
  void write(const HeldRows& values, const InterruptCheck& check);
  // Stores gradients at their rows' owners until the update. Every owner is called, even one that
  // gets no row.
  void stage(const v1::UpdateRule& rule, const v1::GradientSource& source, const HeldRows& values,
             const InterruptCheck& check);

 private:
  struct Share {
    std::vector<NodeIndex> nodes;
    std::vector<uint64_t> places;  // Each node's place in the caller's list.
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

// The rest are the owner's side of those calls. send_rows() gathers each chunk just before it is
// sent.
rpc::PayloadSource send_rows(std::shared_ptr<const Shard> shard, std::vector<uint64_t> rows);
// Returns pointers to the payload's next `count` rows, in the receive buffers.
HeldRows receive_rows(const std::shared_ptr<rpc::RowReader>& payload, uint64_t count,
                      uint64_t row_bytes);
// Blocks until the request's payload, of that size, has arrived.
std::shared_ptr<rpc::RowReader> receive_payload(rpc::Responder& responder, uint64_t bytes);

}  // namespace graphfeed::tables
