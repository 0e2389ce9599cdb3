#include "graphfeed/tables/row_router.h"

#include <numeric>

#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/table_methods.h"
#include "graphfeed/tables/row_moves.h"

namespace graphfeed::tables {
namespace {

rpc::CallOptions upload_of(HeldRows values, uint64_t row_bytes) {
  const uint64_t count = values.addresses.size();
  const auto gather = [row_bytes, values = std::make_shared<HeldRows>(std::move(values))](
                          uint64_t first, uint64_t rows, std::byte* out) {
    move_rows(
        rows, row_bytes, [&](uint64_t i) { return values->addresses[first + i]; },
        [&](uint64_t i) { return out + i * row_bytes; });
  };
  return {.upload = rpc::gathered_in_chunks(count, row_bytes, gather)};
}

// Puts the rows of a payload in their places, as its pieces arrive.
class Scatter {
 public:
  Scatter(std::span<const uint64_t> places, uint64_t row_bytes, std::byte* out)
      : places_(places), row_bytes_(row_bytes), out_(out) {}

  void take(std::span<const std::byte> bytes) {
    const uint64_t ahead = rows_ahead(2 * row_bytes_);
    while (!bytes.empty()) {
      if (row_ == places_.size()) rpc::fail_too_long();
      if (row_ + ahead < places_.size())
        prefetch_row(out_ + places_[row_ + ahead] * row_bytes_, row_bytes_);
      const uint64_t count = std::min(bytes.size(), row_bytes_ - filled_);
      std::memcpy(out_ + places_[row_] * row_bytes_ + filled_, bytes.data(), count);
      bytes = bytes.subspan(count);
      filled_ += count;
      if (filled_ < row_bytes_) continue;
      filled_ = 0;
      ++row_;
    }
  }

  bool is_complete() const { return row_ == places_.size(); }

 private:
  std::span<const uint64_t> places_;
  uint64_t row_bytes_;
  std::byte* out_;
  uint64_t row_ = 0;
  uint64_t filled_ = 0;
};

}  // namespace

RowRouter::RowRouter(Book book, TableStore& store, Placement& placement, const v1::Table& table,
                     std::span<const NodeIndex> nodes)
    : book_(std::move(book)),
      store_(store),
      placement_(placement),
      table_(table),
      row_bytes_(rows_of(table).row_bytes()),
      shares_(placement.owner_count()) {
  const RowSpace space(*book_, table);
  const RangeMap& ranges = space.ranges();
  if (shares_.size() == 1) {
    shares_[0] = {{nodes.begin(), nodes.end()}, std::vector<uint64_t>(nodes.size())};
    std::iota(shares_[0].places.begin(), shares_[0].places.end(), 0);
    return;
  }
  for (uint64_t place = 0; place < nodes.size(); ++place) {
    Share& share = shares_[placement.owner_of(ranges.partition_of(nodes[place]))];
    share.nodes.push_back(nodes[place]);
    share.places.push_back(place);
  }
}

void RowRouter::exchange(rpc::Method<v1::ShardRowsRequest, v1::ShardReply> method,
                         v1::ShardRowsRequest request, const OptionsFor& options_for,
                         const std::function<void(const Share&)>& do_own_share,
                         const InterruptCheck& check) {
  request.set_partitioning_id(book_->manifest().partitioning_id);
  *request.mutable_table() = table_;
  std::vector<bool> done(shares_.size());
  const auto try_the_rest = [&] {
    std::map<uint32_t, rpc::Call> calls;
    for (uint32_t owner = 0; owner < shares_.size(); ++owner) {
      const Share& share = shares_[owner];
      if (done[owner] || placement_.is_this_server(owner)) continue;
      if (share.nodes.empty() && !request.has_source()) continue;
      request.set_nodes(rpc::pack<NodeIndex>(share.nodes));
      calls.try_emplace(owner, placement_.channel(owner), method, request, options_for(share));
    }
    for (uint32_t owner = 0; owner < shares_.size(); ++owner) {
      if (done[owner] || !placement_.is_this_server(owner)) continue;
      do_own_share(shares_[owner]);
      done[owner] = true;
    }
    for (auto& [owner, call] : calls) {
      call.wait(check);
      done[owner] = true;
    }
  };
  try {
    placement_.persist(try_the_rest, check);
  } catch (const Error& error) {
    // A replaced server does not know the last checkpoint, so add it to that server's error.
    const std::string checkpoint = quote(store_.last_checkpoint(table_));
    if (error.code() != ErrorCode::kTableLost || checkpoint == quote("") ||
        std::string_view(error.what()).find(checkpoint) != std::string_view::npos) {
      throw;
    }
    fail(error.code(), "{}; its last checkpoint is {}", error.what(), checkpoint);
  }
}

HeldRows RowRouter::select(const HeldRows& values, const Share& share) const {
  HeldRows selected{std::vector<const std::byte*>(share.places.size()), values.owner};
  for (size_t i = 0; i < share.places.size(); ++i)
    selected.addresses[i] = values.addresses[share.places[i]];
  return selected;
}

std::set<uint64_t> RowRouter::read(std::byte* out, const InterruptCheck& check) {
  std::map<const Share*, uint64_t> generation_of;
  std::map<const Share*, Scatter> scatters;
  exchange(
      rpc::kReadRows, {},
      [&](const Share& share) -> rpc::CallOptions {
        Scatter& scatter =
            scatters.insert_or_assign(&share, Scatter(share.places, row_bytes_, out)).first->second;
        uint64_t& generation = generation_of[&share];
        return {.on_head =
                    [&generation](const std::string& head) {
                      generation = parse<v1::ShardReply>(head).generation();
                    },
                .on_payload = [&scatter](auto bytes) { scatter.take(bytes); }};
      },
      [&](const Share& share) {
        const std::shared_ptr<Shard> shard = store_.find(table_);
        shard->read(shard->find_rows(book_, share.nodes), out, share.places);
        if (!share.nodes.empty()) generation_of[&share] = shard->generation();
      },
      check);
  for (const auto& [share, scatter] : scatters) {
    if (!scatter.is_complete()) rpc::fail_too_short();
  }
  std::set<uint64_t> generations;
  for (const auto& [share, generation] : generation_of) generations.insert(generation);
  return generations;
}

void RowRouter::write(const HeldRows& values, const InterruptCheck& check) {
  exchange(
      rpc::kWriteRows, {},
      [&](const Share& share) { return upload_of(select(values, share), row_bytes_); },
      [&](const Share& share) {
        const std::shared_ptr<Shard> shard = store_.find(table_);
        shard->write(shard->find_rows(book_, share.nodes), select(values, share).addresses, check);
      },
      check);
}

void RowRouter::stage(const v1::UpdateRule& rule, const v1::GradientSource& source,
                      const HeldRows& values, const InterruptCheck& check) {
  v1::ShardRowsRequest request;
  *request.mutable_rule() = rule;
  *request.mutable_source() = source;
  exchange(
      rpc::kStageRows, request,
      [&](const Share& share) { return upload_of(select(values, share), row_bytes_); },
      [&](const Share& share) {
        store_.stage(book_, table_, rule, source, share.nodes, select(values, share));
      },
      check);
}

rpc::PayloadSource send_rows(std::shared_ptr<const Shard> shard, std::vector<uint64_t> rows) {
  const uint64_t count = rows.size();
  const uint64_t row_bytes = shard->row_bytes();
  return rpc::gathered_in_chunks(count, row_bytes,
                                 [shard = std::move(shard), rows = std::move(rows)](
                                     uint64_t first, uint64_t wanted, std::byte* out) {
                                   shard->read(std::span(rows).subspan(first, wanted), out);
                                 });
}

std::shared_ptr<rpc::RowReader> receive_payload(rpc::Responder& responder, uint64_t bytes) {
  check_transfer_size("write", bytes);
  return std::make_shared<rpc::RowReader>(
      [chunks = responder.receive(bytes), next = size_t{0}]() mutable {
        return next < chunks.size() ? std::move(chunks[next++]) : rpc::Chunk();
      });
}

HeldRows receive_rows(const std::shared_ptr<rpc::RowReader>& payload, uint64_t count,
                      uint64_t row_bytes) {
  HeldRows rows{std::vector<const std::byte*>(count), payload};
  for (const std::byte*& address : rows.addresses) address = payload->next(row_bytes);
  return rows;
}

}  // namespace graphfeed::tables
