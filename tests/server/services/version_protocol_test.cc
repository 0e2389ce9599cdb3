// Versions as a client in any language meets them, also one that was released before they were.

#include "graphfeed/partition_book/versions.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/proto/rpc/server.h"
#include "graphfeed/trainer_client/connection.h"
#include "graphfeed/trainer_client/loader/loader_request.h"
#include "support/testing.h"

namespace graphfeed {
namespace {

// One batch of users 0 to 3 with all their followers, who are at both servers.
class RawLoader {
 public:
  RawLoader(const rpc::Channel& channel, const std::string& partitioning_id)
      : channel_(channel), registration_(channel, rpc::kRegisterLoader, options(partitioning_id)) {
    pull_.set_handle(parse<v1::RegisterLoaderReply>(registration_.wait_for_head()).handle());
    pull_.set_stream(true);
  }

  std::string batch(uint64_t epoch) {
    pull_.set_sequence(pull_.sequence() + 1);
    pull_.set_epoch(epoch);
    std::string bytes;
    rpc::Call(channel_, rpc::kPullBatch, pull_,
              {.on_payload = [&](auto piece) { bytes += rpc::pack(piece); }})
        .wait();
    return bytes;
  }

 private:
  static v1::RegisterLoaderRequest options(const std::string& partitioning_id) {
    auto request = client::make_loader_request(
        {{std::vector<int64_t>{0, 1, 2, 3}, "user"}},
        {.fanouts = {-1}, .batch_size = 4, .features = {"x"}, .edge_ids = true});
    request.set_world_size(1);
    request.set_partitioning_id(partitioning_id);
    return request;
  }

  const rpc::Channel& channel_;
  rpc::Call registration_;
  v1::PullBatchRequest pull_;
};

class VersionProtocol : public testing::Test {
 protected:
  // Too far for a loader to have built it ahead.
  static constexpr uint64_t kLaterEpoch = 1000;

  v1::DescribeReply describe(std::optional<uint64_t> version = {}) const {
    v1::DescribeRequest request;
    if (version) request.set_graph_version(*version);
    return parse<v1::DescribeReply>(rpc::Call(channel, rpc::kDescribe, request).wait());
  }

  std::string batch_of(const std::string& partitioning_id) const {
    return RawLoader(channel, partitioning_id).batch(kLaterEpoch);
  }

  ShopFolder folder;
  std::shared_ptr<client::Connection> connection =
      client::Connection::open(folder.path(), {.servers = 2});
  rpc::Channel channel{connection->address()};
};

TEST_F(VersionProtocol, AnAppendChangesNothingForRequestsThatNameNoVersion) {
  const std::string before = batch_of("");
  const std::string second = folder.append().partitioning_id;
  EXPECT_EQ(describe().partitioning_id(), folder.manifest().partitioning_id);
  EXPECT_EQ(batch_of(""), before);
  EXPECT_NE(batch_of(second), before);
}

// Such a client repeats the partitioning ID that it was told on connecting, or gives none.
TEST_F(VersionProtocol, AReleasedClientKeepsItsBatchesWhenAnotherRefreshes) {
  const std::string told = describe().partitioning_id();
  const std::string before = batch_of(told);
  RawLoader with_id(channel, told);
  RawLoader without_id(channel, "");
  folder.append();
  const auto refreshed = connection->refresh(std::nullopt);
  ASSERT_EQ(refreshed->version(), 2);
  EXPECT_EQ(with_id.batch(kLaterEpoch), before);
  EXPECT_EQ(without_id.batch(kLaterEpoch), before);
  EXPECT_EQ(batch_of(told), before);
  EXPECT_EQ(describe().graph_version(), 2);
}

TEST_F(VersionProtocol, AServerOfTheFirstReleaseIsRefused) {
  v1::DescribeReply as_released = describe();
  as_released.clear_version();
  rpc::Handlers handlers;
  rpc::serve(handlers, rpc::kDescribe, [&](const auto&, const auto& responder) {
    responder->reply(as_released.SerializeAsString());
  });
  const rpc::Server old({"127.0.0.1", 0}, {}, {}, std::move(handlers));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "has Graphfeed 0.1.0",
                         [&] { client::Connection::connect(old.address().to_string(), {}); }));
}

TEST_F(VersionProtocol, AnUnknownVersionIsRefusedWithThoseThatThereAre) {
  const std::string run = partitioning_in(folder.append().partitioning_id);
  for (const uint64_t version : {0UL, 3UL, ~0UL}) {
    const std::string complaint = std::format("has no version {} (it has: 1, 2)", version);
    EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, complaint, [&] { describe(version); }));
    EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, complaint,
                           [&] { batch_of(make_partitioning_id(run, version)); }));
  }
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, "comes from another append",
                         [&] { batch_of(make_partitioning_id(run, 2)); }));
  EXPECT_EQ(describe(1).partitioning_id(), folder.manifest().partitioning_id);
}

}  // namespace
}  // namespace graphfeed
