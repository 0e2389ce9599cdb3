#include <graphfeed/graphfeed.h>

#include "support/testing.h"

namespace graphfeed {
namespace {

// The number of servers, and whether node indexes are 64 bits wide.
class TorchExpansions : public testing::TestWithParam<std::tuple<int, bool>> {
 protected:
  using Values = std::vector<int64_t>;

  static Values values_of(const at::Tensor& tensor) { return to_ids(tensor.flatten()); }

  Batch sample(const NodeSeeds& seeds, const SamplerOptions& options) const {
    return graph.sampler(options).sample({.seeds = {seeds}});
  }

  ShopFolder folder{std::get<1>(GetParam()), true};
  Graph graph = Graph::open(folder.path(), {.servers = std::get<0>(GetParam())});
};

INSTANTIATE_TEST_SUITE_P(All, TorchExpansions,
                         testing::Values(std::tuple(1, false), std::tuple(2, true)));

TEST_P(TorchExpansions, Walks) {
  Loader ring = graph.walk_loader(
      {Values{1, 3}, "user"}, {.length = 4, .q = 2, .metapath = {"follows"}}, {.batch_size = 2});
  const at::Tensor walks = ring.batch(0, 0).walks("user");
  EXPECT_EQ(walks.sizes(), (Values{2, 5}));
  EXPECT_EQ(values_of(walks), (Values{1, 0, 3, 2, 1, 3, 2, 1, 0, 3}));

  const Sampler sampler =
      graph.walk_sampler({.length = 2, .walks_per_seed = 2, .metapath = {"follows", "buys"}});
  Stream stream = sampler.stream({Request{.seeds = {{Values{2}, "user"}}}}, 0, 7);
  const Batch batch = *stream.begin();
  EXPECT_EQ(batch.step(), 7);
  EXPECT_EQ(values_of(batch.walks("user")), (Values{2, 1, 101, 2, 1, 101}));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "walks take no fanouts", [&] {
    graph.walk_sampler({.length = 1, .metapath = {"buys"}}, {.fanouts = {1}});
  }));
}

TEST_P(TorchExpansions, Visits) {
  const Batch batch =
      sample({Values{0}, "user"},
             {.fanouts = {5},
              .strategy = SamplingStrategy::kVisits,
              .visits = Visits{.walks = 3, .rounds = 5, .restart = 0, .metapath = {"follows"}}});
  EXPECT_EQ(values_of(batch.node_ids("user")), (Values{0, 1, 2, 3}));
  EXPECT_EQ(values_of(batch.visit_index(0, "user")), (Values{1, 2, 3, 0, 0, 0, 0, 0}));
  EXPECT_EQ(values_of(batch.visit_counts(0, "user")), (Values{6, 3, 3, 3}));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "see visit_index()",
                         [&] { batch.edge_index(0, "follows"); }));
}

TEST_P(TorchExpansions, Subgraphs) {
  const Batch induced = sample({Values{0, 1}, "user"}, {.fanouts = {-1},
                                                        .edge_ids = true,
                                                        .disjoint = true,
                                                        .subgraph = Subgraph::kInduced,
                                                        .direction = Direction::kBoth});
  EXPECT_EQ(values_of(induced.node_ids("user")), (Values{0, 1, 1, 2, 3, 0}));
  EXPECT_EQ(values_of(induced.node_seeds("user")), (Values{0, 1, 0, 1, 0, 1}));
  EXPECT_EQ(values_of(induced.edge_ids(1, "follows")), (Values{0, 1, 3, 0}));
  EXPECT_EQ(values_of(induced.edge_ids(1, "buys")), (Values{0, 1}));

  const Batch both_ways =
      sample({Values{0}, "user"}, {.fanouts = {1}, .subgraph = Subgraph::kBidirectional});
  EXPECT_EQ(values_of(both_ways.edge_index(1, "follows")), (Values{1, 0, 0, 1}));
}

TEST_P(TorchExpansions, TimesByRelationWithinAWindow) {
  SamplerOptions options{.fanouts = {-1}, .edge_times = {{"buys", "amount"}}, .time_window = 19};
  const NodeSeeds item{Values{101}, "item", Values{30}};
  EXPECT_EQ(values_of(sample(item, options).node_ids("user")), Values{3});
  options.time_window = 20.5;
  EXPECT_EQ(values_of(sample(item, options).node_ids("user")), (Values{1, 3}));
  options.time_window = Duration{1, TimeUnit::kDay};
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "stored times are plain numbers",
                         [&] { sample(item, options); }));
}

}  // namespace
}  // namespace graphfeed
