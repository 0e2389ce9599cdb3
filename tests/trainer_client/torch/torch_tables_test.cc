#include <ATen/ops/allclose.h>
#include <ATen/ops/equal.h>
#include <graphfeed/graphfeed.h>

#include <future>

#include "support/testing.h"

namespace graphfeed {
namespace {

at::Tensor ids_of(std::vector<int64_t> ids) { return to_tensor(integers(std::move(ids))); }

class TorchTables : public testing::Test {
 protected:
  ShopFolder folder;
  Graph graph = Graph::open(folder.path(), {.num_samplers = 0, .servers = 2});
  at::Tensor users = ids_of({0, 1, 2, 3});
};

TEST_F(TorchTables, AreWrittenReadAndDropped) {
  const Table table = graph.table("votes", {.dtype = DType::kInt64, .type = "item"});
  table.write(ids_of({101, 100, 101}), ids_of({1, 2, 3}));
  EXPECT_TRUE(
      at::equal(graph.table("votes", {.type = "item"})[ids_of({100, 101})], ids_of({2, 3})));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "need int64 of shape [1]",
                         [&] { table.write(ids_of({100}), ids_of({1, 2})); }));
  EXPECT_EQ(graph.tables().size(), 1);
  EXPECT_TRUE(graph.drop_table("votes", "item"));
  EXPECT_TRUE(fails_with(ErrorCode::kTableLost, "dropped", [&] { table[ids_of({100})]; }));
}

TEST_F(TorchTables, RanksAverageTheirGradients) {
  const auto train = [&](int64_t rank) {
    Embedding embedding(graph, "learnt", 3, EmbeddingOptions{.type = "user", .init = Init::kZeros});
    SparseOptimizer optimizer({embedding}, SgdOptions{.lr = 1}, {.rank = rank, .world_size = 2});
    optimizer.set_lr(2);
    embedding(ids_of({2})).sum().backward();
    optimizer.zero_grad();
    embedding(ids_of({rank, 3, 3, rank}).view({2, 2})).mul(rank + 1).sum().backward();
    optimizer.step();
  };
  auto other = std::async(std::launch::async, train, 1);
  train(0);
  other.get();
  const at::Tensor expected = ids_of({-2, -4, 0, -6}).to(at::kFloat).view({4, 1}).expand({4, 3});
  EXPECT_TRUE(at::equal(graph.table("learnt", {.type = "user"})[users], expected));
}

TEST_F(TorchTables, AnEmbeddingOfEdgesTakesDistDglsSteps) {
  const RelationName relation = graph.edge_types().front();
  Embedding embedding(graph, "links", 1,
                      EmbeddingOptions{.init = Init::kZeros, .relation = relation});
  SparseOptimizer optimizer({embedding}, RowAdagradOptions{.lr = 2});
  embedding->add_gradient(ids_of({1, 1}), ids_of({2, 4}).to(at::kFloat).view({2, 1}));
  optimizer.step();
  EXPECT_EQ(embedding->table()[ids_of({1})].item<float>(), -2);
  EXPECT_EQ(graph.table("links_sum", {.relation = relation})[ids_of({1})].item<float>(), 9);
  EXPECT_TRUE(graph.drop_edge_table("links", relation));
}

TEST_F(TorchTables, AdamResumesFromACheckpointOnOtherServers) {
  const auto step = [&](const Graph& at) {
    Embedding embedding(at, "learnt", 5, EmbeddingOptions{.type = "user"});
    embedding(users).square().sum().backward();
    SparseOptimizer({embedding}, AdamOptions{.lr = 0.5}).step();
    return embedding->table()[users];
  };
  const at::Tensor first = Embedding(graph, "learnt", 5, EmbeddingOptions{.type = "user"})(users);
  // Adam's first step has the length of its rate.
  EXPECT_TRUE(at::allclose(step(graph), first - 0.5 * first.sign(), 0, 1e-4));

  const std::string saved = folder.path() + "-saved";
  graph.save_tables(saved, {}, "epoch 1");
  const Graph other = Graph::open(folder.path(), {.num_samplers = 0});
  EXPECT_EQ(other.load_tables(saved).state, "epoch 1");
  std::filesystem::remove_all(saved);
  EXPECT_TRUE(at::equal(step(other), step(graph)));
}

TEST_F(TorchTables, GradientsFromBeforeALoadAreRefusedAndDiscarded) {
  Embedding embedding(graph, "learnt", 1, EmbeddingOptions{.type = "user", .init = Init::kZeros});
  SparseOptimizer optimizer({embedding}, SgdOptions{.lr = 1});
  const std::string saved = folder.path() + "-saved";
  graph.save_tables(saved);
  const at::Tensor rows = embedding(users);
  graph.load_tables(saved);
  std::filesystem::remove_all(saved);
  rows.sum().backward();
  EXPECT_TRUE(
      fails_with(ErrorCode::kTableLost, "after rank 0 read rows", [&] { optimizer.step(); }));
  optimizer.step();
  EXPECT_FALSE(embedding->table()[users].any().item<bool>());
}

TEST_F(TorchTables, BadOptionsAreRefusedWhenTheOptimizerIsMade) {
  const Embedding embedding(graph, "learnt", 1, EmbeddingOptions{.type = "user"});
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "lr is -1",
                         [&] { SparseOptimizer({embedding}, AdagradOptions{.lr = -1}); }));
}

}  // namespace
}  // namespace graphfeed
