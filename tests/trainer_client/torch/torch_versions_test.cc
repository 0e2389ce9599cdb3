#include <graphfeed/graphfeed.h>

#include "support/testing.h"

namespace graphfeed {
namespace {

// The parameter is the number of servers.
class TorchVersions : public testing::TestWithParam<int> {
 protected:
  using Values = std::vector<int64_t>;

  static at::Tensor ids(Values values) { return to_tensor(integers(std::move(values))); }

  static Loader followers_of_user_0(const Graph& at) {
    return at.node_loader({{Values{0}, "user"}}, {.fanouts = {-1}, .batch_size = 1});
  }

  ShopFolder folder{false, true};
  Graph graph = Graph::open(folder.path(), {.servers = GetParam()});
};

INSTANTIATE_TEST_SUITE_P(All, TorchVersions, testing::Values(1, 2));

TEST_P(TorchVersions, ARefreshShowsTheAppendAndLeavesCopiesAndLoadersOnTheirVersion) {
  const Graph copy = graph;
  Loader earlier = followers_of_user_0(graph);
  folder.append();
  EXPECT_EQ(graph.version(), 1);
  EXPECT_EQ(graph.num_nodes("user"), 4);

  EXPECT_EQ(graph.refresh(), 2);
  EXPECT_EQ(graph.version(), 2);
  EXPECT_EQ(graph.num_nodes("user"), 5);
  EXPECT_EQ(graph.num_edges("follows"), 5);
  EXPECT_EQ(graph.node_feature("x", "user")[ids({4})].select(1, 1).item<float>(), -4);
  EXPECT_EQ(to_ids(followers_of_user_0(graph).batch(0, 0).node_ids("user")), (Values{0, 4}));

  EXPECT_EQ(copy.version(), 1);
  EXPECT_EQ(to_ids(earlier.batch(1000, 0).node_ids("user")), (Values{0, 1}));
  EXPECT_EQ(to_ids(followers_of_user_0(copy).batch(0, 0).node_ids("user")), (Values{0, 1}));
}

TEST_P(TorchVersions, DegreesAndEdgeIdsFollowTheAppend) {
  EXPECT_EQ(to_ids(graph.out_degrees(ids({0, 1, 2, 3}), "follows")), (Values{1, 1, 1, 1}));
  folder.append();
  graph.refresh();
  const at::Tensor users = ids({0, 1, 2, 3, 4});
  EXPECT_EQ(to_ids(graph.out_degrees(users, "follows")), (Values{1, 0, 1, 1, 2}));
  EXPECT_EQ(to_ids(graph.out_degrees(users, "buys")), (Values{1, 1, 1, 1, 0}));
  EXPECT_EQ(to_ids(graph.in_degrees(users, "follows")), (Values{1, 2, 1, 1, 0}));
  const auto [sources, destinations] = graph.find_edges(ids({5, 3, 4}), "follows");
  EXPECT_EQ(to_ids(sources), (Values{4, 0, 4}));
  EXPECT_EQ(to_ids(destinations), (Values{1, 3, 0}));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "0 at position 1 has been removed",
                         [&] { graph.find_edges(ids({1, 0}), "follows"); }));
}

TEST_P(TorchVersions, AnyVersionThatTheFolderHasCanBeChosen) {
  folder.append();
  EXPECT_EQ(Graph::connect(graph.address()).version(), 2);
  EXPECT_EQ(Graph::connect(graph.address(), {.version = 1}).num_nodes("user"), 4);

  Graph first = Graph::open(folder.path(), {.servers = GetParam(), .version = 1});
  EXPECT_EQ(first.version(), 1);
  EXPECT_EQ(to_ids(followers_of_user_0(first).batch(0, 0).node_ids("user")), (Values{0, 1}));
  EXPECT_EQ(first.refresh(), 2);
  EXPECT_EQ(first.refresh(1), 1);
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "has no version 3 (it has: 1, 2)",
                         [&] { first.refresh(3); }));
  EXPECT_EQ(first.num_nodes("user"), 4);
}

TEST(TorchOutDegrees, SayHowToStoreTheOutEdgesThatAFolderLacks) {
  const ShopFolder folder;
  const Graph graph = Graph::open(folder.path(), {.num_samplers = 0});
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "--out-edges",
                         [&] { graph.out_degrees(to_tensor(integers({0})), "follows"); }));
}

}  // namespace
}  // namespace graphfeed
