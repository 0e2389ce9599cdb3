// The server as a client in any language meets it: raw calls, including wrong ones.

#include <google/protobuf/descriptor.h>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/limits.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/proto/tables.pb.h"
#include "graphfeed/trainer_client/connection.h"
#include "graphfeed/trainer_client/loader/loader_request.h"
#include "support/testing.h"

namespace graphfeed {
namespace {

std::string words(const std::vector<uint64_t>& values) { return rpc::pack<uint64_t>(values); }

class Protocol : public testing::Test {
 protected:
  std::string call(const std::string& method, const std::string& request) const {
    return rpc::Call(channel, method.c_str(), request, {.on_payload = [](auto) {}}).wait();
  }

  testing::AssertionResult refuses(const char* method, const google::protobuf::Message& request,
                                   const std::string& text) const {
    return fails_with(ErrorCode::kInvalidArgument, text, [&] { call(method, serialize(request)); });
  }

  void TearDown() override {
    EXPECT_EQ(connection->find_edges("buys", std::array{3L}).values<int64_t>()[1], 101);
  }

  ShopFolder folder;
  // This server holds partition 0: users 0 and 1.
  std::shared_ptr<client::Connection> connection =
      client::Connection::open(folder.path(), {.servers = 2});
  rpc::Channel channel{connection->address()};
};

TEST_F(Protocol, EveryMethodOfTheContractIsServedAndRefusesTruncatedRequests) {
  int methods = 0;
  for (const auto* message : {v1::Schema::descriptor(), v1::Table::descriptor()}) {
    const auto& contract = *message->file();
    for (int i = 0; i < contract.service_count(); ++i) {
      for (int j = 0; j < contract.service(i)->method_count(); ++j, ++methods) {
        const std::string path =
            std::format("/{}/{}", std::string(contract.service(i)->full_name()),
                        std::string(contract.service(i)->method(j)->name()));
        EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "not a valid", [&] {
          call(path, "\n\x7fshort");
        })) << path;
      }
    }
  }
  EXPECT_GE(methods, 20);
}

TEST_F(Protocol, RefusesRowsThatAreMisSizedOutOfRangeOrHeldElsewhere) {
  v1::FetchRowsRequest request;
  auto& selection = *request.add_selections();
  EXPECT_TRUE(fails_with(ErrorCode::kUnavailable, "the request is for the partitioning",
                         [&] { call(rpc::kFetchRows.path, serialize(request)); }));
  request.set_partitioning_id(folder.manifest().partitioning_id);
  selection.set_rows("12345");
  EXPECT_TRUE(refuses(rpc::kFetchRows.path, request, "not a whole number"));
  for (const uint64_t row : {2UL, 4UL, ~0UL}) {
    selection.set_rows(rpc::pack<uint64_t>({&row, 1}));
    EXPECT_TRUE(
        refuses(rpc::kFetchRows.path, request, "not in a partition that this server holds"));
  }
  selection.set_feature(9);
  EXPECT_TRUE(refuses(rpc::kFetchRows.path, request, "no column"));
}

TEST_F(Protocol, RefusesHopsThatAreOutOfRangeOrTooLarge) {
  v1::SampleHopRequest request;
  request.set_partitioning_id(folder.manifest().partitioning_id);
  auto& frontier = *request.add_frontiers();
  frontier.set_relation(2);
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "no relation"));
  frontier.set_relation(0);
  frontier.set_fanout(-2);
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "the fanout is -2"));
  frontier.set_fanout(1);
  frontier.set_nodes(std::string(4, '\0'));
  EXPECT_TRUE(fails_with(ErrorCode::kResourceExhausted, "over 0 edges",
                         [&] { call(rpc::kSampleHop.path, serialize(request)); }));

  frontier.set_exclusions(words({1, 0}));
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "exclusion 0 is out of range"));
  frontier.set_exclusions(words({0, 1, 0, 1}));
  EXPECT_TRUE(
      refuses(rpc::kSampleHop.path, request, "exclusion 1 is out of range or out of order"));
  frontier.set_exclusions(words({0, 4}));
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "no source with the index 4"));
  frontier.set_times(words({0}));
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "1 times for 1 nodes"));
  frontier.set_strategy(v1::LABOR);
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "does not fit the view"));
  request.mutable_view()->set_fingerprints(true);
  EXPECT_TRUE(fails_with(ErrorCode::kUnavailable, "has not been prepared",
                         [&] { call(rpc::kSampleHop.path, serialize(request)); }));
}

TEST_F(Protocol, RefusesFiltersTagsAndOutEdgesThatDoNotFit) {
  v1::SampleHopRequest request;
  request.set_partitioning_id(folder.manifest().partitioning_id);
  auto& frontier = *request.add_frontiers();
  frontier.set_nodes(std::string(4, '\0'));
  frontier.set_tags(words({1, 2}));
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "2 tags for 1 nodes"));
  frontier.set_filter(0);
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "filter 0 is not in the request"));
  frontier.set_is_out(true);
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "the view lacks the out-edges"));
  request.add_filters(words({1, 2, 3}));
  EXPECT_TRUE(refuses(rpc::kSampleHop.path, request, "a filter has 24 bytes"));

  v1::PrepareViewRequest view;
  view.set_partitioning_id(folder.manifest().partitioning_id);
  auto& out = *view.mutable_view()->add_out_lists();
  EXPECT_TRUE(refuses(rpc::kPrepareView.path, view, "no such out-edges"));
  out.set_reverse(1);
  EXPECT_TRUE(refuses(rpc::kPrepareView.path, view, "no such out-edges"));
}

TEST_F(Protocol, RefusesPairsThatAreOutOfRangeOrHeldElsewhere) {
  v1::HasEdgesRequest request;
  request.set_partitioning_id(folder.manifest().partitioning_id);
  for (const auto& [pair, complaint] :
       std::map<std::string, std::string>{{words({2, 0, 0}), "no relation"},
                                          {words({0, 4, 0}), "no source"},
                                          {words({0, 0, 3}), "not in a partition"},
                                          {words({0, 0}), "not a whole number"}}) {
    request.set_pairs(pair);
    EXPECT_TRUE(refuses(rpc::kHasEdges.path, request, complaint));
  }
}

TEST_F(Protocol, RefusesCachedRowsThatDoNotExist) {
  v1::ReadNodeFeatureRequest request;
  request.set_node_type("user");
  request.set_name("x");
  for (const auto& [total, first, count] :
       std::vector<std::array<uint64_t, 3>>{{5, 0, 1}, {2, 3, 0}, {2, 1, 2}, {2, 1, ~0UL}}) {
    request.mutable_cached()->set_total(total);
    request.mutable_cached()->set_first(first);
    request.mutable_cached()->set_count(count);
    EXPECT_TRUE(refuses(rpc::kReadNodeFeature.path, request, "do not fit 4 nodes"));
  }
}

TEST_F(Protocol, RefusesARequestOverTheLimit) {
  EXPECT_TRUE(fails_with(ErrorCode::kResourceExhausted, std::to_string(kMaxRequestBytes), [&] {
    rpc::Call(channel, rpc::kFindEdges.path, std::string(kMaxRequestBytes + 1, '\0')).wait();
  }));
}

TEST_F(Protocol, PullsNeedALiveHandleAndARisingSequence) {
  auto loader = client::make_loader_request({{"odd"}}, {.fanouts = {1}, .batch_size = 1});
  loader.set_world_size(1);
  rpc::Call registration(channel, rpc::kRegisterLoader, loader);
  const uint64_t handle = parse<v1::RegisterLoaderReply>(registration.wait_for_head()).handle();
  v1::PullBatchRequest pull;
  pull.set_handle(handle);
  pull.set_sequence(5);
  const uint32_t held =
      parse<v1::PullBatchReply>(call(rpc::kPullBatch.path, serialize(pull))).slot();
  EXPECT_TRUE(refuses(rpc::kPullBatch.path, pull, "pull 5 comes after pull 5"));

  pull.add_held_slots(held);
  for (uint64_t sequence = 6; sequence < 40; ++sequence) {
    pull.set_sequence(sequence);
    pull.set_step(sequence % 2);
    EXPECT_NE(parse<v1::PullBatchReply>(call(rpc::kPullBatch.path, serialize(pull))).slot(), held);
  }

  v1::CloseLoaderRequest close;
  close.set_handle(handle);
  call(rpc::kCloseLoader.path, serialize(close));
  EXPECT_TRUE(fails_with(ErrorCode::kUnknownLoader, "no loader",
                         [&] { call(rpc::kPullBatch.path, serialize(pull)); }));
  EXPECT_TRUE(fails_with(ErrorCode::kUnknownLoader, "no loader",
                         [&] { call(rpc::kCloseLoader.path, serialize(close)); }));
}

TEST_F(Protocol, RequestsMustComeInOrderAndBeforeTheirPull) {
  v1::RegisterLoaderRequest options;
  options.set_requests(v1::RegisterLoaderRequest::NODE_REQUESTS);
  options.set_prefetch(1);
  rpc::Call registration(channel, rpc::kRegisterLoader, options);
  v1::PullBatchRequest pull;
  pull.set_handle(parse<v1::RegisterLoaderReply>(registration.wait_for_head()).handle());
  const auto pull_of = [&](uint64_t wanted, const std::vector<uint64_t>& sent) {
    pull.set_sequence(pull.sequence() + 1);
    pull.set_number(wanted);
    pull.clear_requests();
    for (const uint64_t number : sent) pull.add_requests()->set_number(number);
    return pull;
  };
  const char* const path = rpc::kPullBatch.path;
  EXPECT_TRUE(refuses(path, pull_of(1, {}), "request 1 has not been sent"));
  EXPECT_TRUE(refuses(path, pull_of(1, {1, 2, 3}), "request 3 is out of order, or too far"));
  call(path, serialize(pull_of(1, {1, 2})));
  EXPECT_TRUE(refuses(path, pull_of(1, {}), "has been delivered"));
  EXPECT_TRUE(refuses(path, pull_of(2, {2}), "request 2 is out of order"));
  call(path, serialize(pull_of(2, {})));
}

// Whatever the contract has now, so that an option which is added later is covered too.
TEST_F(Protocol, EveryFlagIsInTheSavedStateAndReachesThePeers) {
  const google::protobuf::Descriptor& contract = *v1::RegisterLoaderRequest::descriptor();
  int flags = 0;
  for (int i = 0; i < contract.field_count(); ++i) {
    const auto* field = contract.field(i);
    const std::string name(field->name());
    if (field->type() != google::protobuf::FieldDescriptor::TYPE_BOOL) continue;
    auto options = client::make_link_request({{All(), "buys"}},
                                             {{.fanouts = {1}, .batch_size = 1, .time = "amount"}});
    options.set_world_size(1);
    v1::RegisterLoaderRequest::GetReflection()->SetBool(&options, field, true);
    EXPECT_TRUE(v1::RegisterLoaderRequest::GetReflection()->GetBool(without_lists(options), field));
    rpc::Call registration(channel, rpc::kRegisterLoader, options);
    const auto reply = parse<v1::RegisterLoaderReply>(registration.wait_for_head());
    // The trainer widens, so those two change no batch.
    EXPECT_EQ(reply.terms().contains(name), name != "widen" && name != "quantized") << name;
    ++flags;
  }
  EXPECT_GE(flags, 7);
}

TEST_F(Protocol, AnOptionOfALaterReleaseIsRefused) {
  auto options = client::make_loader_request({{"odd"}}, {.fanouts = {1}, .batch_size = 1});
  options.set_world_size(1);
  v1::RegisterLoaderRequest::GetReflection()->MutableUnknownFields(&options)->AddVarint(999, 1);
  EXPECT_TRUE(refuses(rpc::kRegisterLoader.path, options, "does not know one of the options"));
}

}  // namespace
}  // namespace graphfeed
