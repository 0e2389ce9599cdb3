// Tables as a client in any language meets them: raw calls, including repeated and wrong ones.

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/proto/rpc/table_methods.h"
#include "graphfeed/proto/tables.pb.h"
#include "graphfeed/trainer_client/tables/table.h"
#include "support/testing.h"

namespace graphfeed {
namespace {

using Floats = std::vector<float>;

class TableProtocol : public testing::Test {
 protected:
  // The payload is sent in pieces that cut across its rows.
  v1::TablesReply call(const char* method, const google::protobuf::Message& request,
                       const Floats& payload) {
    const auto held = std::make_shared<Floats>(payload);
    const auto pieces = [held, rest = std::as_bytes(std::span(*held))]() mutable {
      const auto piece = rest.first(std::min<size_t>(rest.size(), 3));
      rest = rest.subspan(piece.size());
      return rpc::Chunk{piece, held};
    };
    return parse<v1::TablesReply>(
        rpc::Call(channel, method, serialize(request), {.upload = pieces}).wait());
  }

  v1::TableRowsRequest write_of(const std::vector<int64_t>& ids) const {
    v1::TableRowsRequest request;
    request.set_partitioning_id(folder.manifest().partitioning_id);
    *request.mutable_table() = table.message();
    request.set_ids(rpc::pack<int64_t>(ids));
    return request;
  }

  // SGD with a rate of 1, on users 0 and 3, who are at different servers.
  v1::StepRequest step(uint64_t sequence, uint64_t attempt = 1) const {
    v1::StepRequest request;
    request.mutable_attendance()->set_partitioning_id(folder.manifest().partitioning_id);
    request.mutable_attendance()->set_job(table.message().job());
    request.mutable_attendance()->set_member("only");
    request.mutable_attendance()->set_world_size(1);
    request.set_sequence(sequence);
    request.set_attempt(attempt);
    request.set_timeout_ms(60'000);
    v1::StepRequest::Update& update = *request.add_updates();
    *update.mutable_table() = table.message();
    update.mutable_rule()->set_lr(1);
    update.mutable_rule()->mutable_sgd();
    update.set_has_gradient(true);
    update.set_ids(rpc::pack<int64_t>(std::array{0L, 3L}));
    return request;
  }

  Floats rows() const {
    const Array all = table.read(std::array{0L, 1L, 2L, 3L});
    return {all.values<float>().begin(), all.values<float>().end()};
  }

  ShopFolder folder;
  std::shared_ptr<client::Connection> connection =
      client::Connection::open(folder.path(), {.num_samplers = 0, .servers = 2});
  rpc::Channel channel{connection->address()};
  client::Table table{connection, "rows", {std::vector{1L}, DType::kFloat32, "user"}};
};

TEST_F(TableProtocol, AStepThatIsSentAgainIsAppliedOnce) {
  for (const uint64_t attempt : {1, 1, 2}) call(rpc::kStep.path, step(1, attempt), {1, 2});
  EXPECT_EQ(rows(), (Floats{-1, 0, 0, -2}));
  call(rpc::kStep.path, step(2, 3), {10, 20});
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "has made a later call",
                         [&] { call(rpc::kStep.path, step(1), {1, 2}); }));
  EXPECT_EQ(rows(), (Floats{-11, 0, 0, -22}));
}

TEST_F(TableProtocol, AStepWhosePresenceHasEndedIsNotTakenAndLosesNothing) {
  rpc::Call(channel, rpc::kAttend.path, serialize(step(1).attendance())).wait_for_head();
  // The server hears of the end a moment later.
  uint64_t taken = 0;
  while (!call(rpc::kStep.path, step(taken + 1), {1, 1}).attend_again()) ASSERT_LT(++taken, 10'000);
  EXPECT_EQ(rows()[0], -static_cast<float>(taken));

  v1::StepRequest again = step(taken + 1);
  again.mutable_attendance()->set_presence(1);
  EXPECT_FALSE(call(rpc::kStep.path, again, {1, 1}).attend_again());
  EXPECT_EQ(rows()[3], -static_cast<float>(taken + 1));
}

TEST_F(TableProtocol, APayloadOfAnotherSizeChangesNoRow) {
  uint64_t sequence = 0;
  for (const Floats& payload : {Floats{}, Floats{1}, Floats{1, 2, 3}}) {
    EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "bytes of rows",
                           [&] { call(rpc::kWriteTable.path, write_of({0, 3}), payload); }));
    EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "bytes of rows",
                           [&] { call(rpc::kStep.path, step(++sequence), payload); }));
  }
  EXPECT_EQ(rows(), Floats(4));
  call(rpc::kWriteTable.path, write_of({3, 0}), {1, 2});
  EXPECT_EQ(rows(), (Floats{2, 0, 0, 1}));
}

TEST_F(TableProtocol, RefusesATableOrMemoryThatIsNotAsTheCallSays) {
  v1::TableRowsRequest request = write_of({0, 3});
  request.mutable_table()->set_row_shape(0, 2);
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "the call is for float32 rows of shape [2]",
                         [&] { call(rpc::kWriteTable.path, request, {1, 2, 3, 4}); }));
  request = write_of({0});
  request.set_memory("never lent");
  EXPECT_THROW(call(rpc::kWriteTable.path, request, {}), Error);
  request = write_of({0});
  request.mutable_table()->set_id("another");
  EXPECT_TRUE(fails_with(ErrorCode::kTableLost, "has been dropped",
                         [&] { call(rpc::kWriteTable.path, request, {1}); }));
  EXPECT_EQ(rows(), Floats(4));
}

}  // namespace
}  // namespace graphfeed
