#include <ATen/Context.h>
#include <graphfeed/graphfeed.h>

#include "support/testing.h"

namespace graphfeed {
namespace {

using Ids = std::vector<int64_t>;

Ids flat(const at::Tensor& tensor) { return to_ids(tensor.flatten().to(at::kLong)); }
at::Tensor tensor_of(Ids ids) { return to_tensor(integers(std::move(ids))); }

int64_t smallest_bound_for_first_step(const Graph& graph, const std::vector<NodeSeeds>& seeds,
                                      NodeLoaderOptions options) {
  for (options.max_batch_bytes = 64;; *options.max_batch_bytes += 64) {
    if (!fails_with(ErrorCode::kResourceExhausted, "",
                    [&] { graph.node_loader(seeds, options).batch(0, 0); }))
      return *options.max_batch_bytes;
  }
}

// The transport, the number of servers, and whether node indexes are 64 bits wide.
class TorchClient : public testing::TestWithParam<std::tuple<Transport, int, bool>> {
 protected:
  Transport transport = std::get<0>(GetParam());
  ShopFolder folder{std::get<2>(GetParam())};
  Graph graph = Graph::open(folder.path(), {.servers = std::get<1>(GetParam())});
};

INSTANTIATE_TEST_SUITE_P(All, TorchClient,
                         testing::Values(std::tuple(Transport::kShm, 1, false),
                                         std::tuple(Transport::kGrpc, 2, false),
                                         std::tuple(Transport::kShm, 2, true)));

TEST_P(TorchClient, DeliversToAGpuOrSaysAtRegistrationWhyNot) {
  const std::vector<NodeSeeds> users{{Ids{3}, "user"}};
  NodeLoaderOptions options{
      .batch_size = 1, .features = {"x"}, .transport = transport, .device = "gpu"};
  const auto load = [&] {
    return graph.node_loader(users, options).batch(0, 0).feature("x", "user");
  };
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, R"(device is "gpu" (valid: )", load));
  options.device = "cuda";
  options.device_cache = 16;
  if (at::hasCUDA()) {
    EXPECT_TRUE(load().is_cuda());
    EXPECT_EQ(flat(load()), (Ids{3, -3}));
  } else {
    EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "this LibTorch has no CUDA", load));
  }
}

TEST_P(TorchClient, ReadsTheSchemaAndRows) {
  EXPECT_EQ(graph.node_types(), (std::vector<std::string>{"user", "item"}));
  EXPECT_EQ(graph.edge_types().back(), RelationName("user", "buys", "item"));
  EXPECT_EQ(graph.graph_id(), read_manifest(folder.path()).graph_id);
  EXPECT_EQ(graph.num_partitions(), read_manifest(folder.path()).partition_count);
  EXPECT_TRUE(graph.typed());
  EXPECT_FALSE(graph.ids("user").are_strings());
  EXPECT_EQ(graph.num_nodes("item"), 2);
  EXPECT_EQ(graph.num_edges("buys"), 4);
  EXPECT_EQ(flat(graph.node_feature("x", "user")[tensor_of({3, 1})]), (Ids{3, -3, 1, -1}));
  EXPECT_EQ(flat(graph.edge_feature("amount", "buys")[tensor_of({2})]), Ids{20});
  const auto [sources, destinations] = graph.find_edges(tensor_of({3, 0}), "buys");
  EXPECT_EQ(flat(sources), (Ids{3, 0}));
  EXPECT_EQ(flat(destinations), (Ids{101, 100}));
}

TEST_P(TorchClient, DeliversLinksWithoutTheirOwnEdges) {
  LinkLoaderOptions options{{.relation_fanouts = {{"buys", {-1}}, {"follows", {0}}},
                             .batch_size = 1,
                             .labels = {"amount"},
                             .edge_ids = true,
                             .transport = transport}};
  options.negatives = {.k = 2, .strict = true};
  const Batch batch = graph.link_loader({{Ids{3}, "buys"}}, options).batch(0, 0);
  EXPECT_EQ(flat(batch.seeds("buys")), Ids{3});
  EXPECT_EQ(flat(batch.label("amount", "buys")), Ids{30});
  EXPECT_EQ(flat(batch.node_ids("item")), (Ids{101, 100}));
  EXPECT_EQ(flat(batch.pairs("buys")), (Ids{0, 0}));
  EXPECT_EQ(batch.negative_pairs("buys").sizes(), (Ids{2, 1, 2}));
  EXPECT_EQ(flat(batch.negative_pairs("buys")), (Ids{0, 0, 1, 1}));
  EXPECT_EQ(flat(batch.negative_valid("buys")), (Ids{1, 1}));
  EXPECT_EQ(flat(batch.edge_ids(0, "buys")), (Ids{1, 0, 2}));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "shared pool",
                         [&] { batch.negative_nodes("buys"); }));
}

TEST_P(TorchClient, ResumesAndKeepsItsContracts) {
  NodeLoaderOptions options{
      .fanouts = {-1}, .batch_size = 1, .features = {"x"}, .transport = transport};
  options.expect = {{"x", DType::kFloat32, Ids{2}}};
  const std::vector<NodeSeeds> users{{All(), "user"}};
  Loader first = graph.node_loader(users, options);
  first.set_epoch(3);
  first.begin();
  Loader second = graph.node_loader(users, options);
  second.load_state_dict(first.state_dict());
  Ids rest;
  for (const Batch& batch : second) rest.push_back(batch.seeds("user").item<int64_t>());
  EXPECT_EQ(rest, (Ids{1, 2, 3}));
  EXPECT_EQ(second.state_dict().epoch, 4);
  EXPECT_EQ(second.bounds().edges, (std::vector<uint64_t>{4, 4}));
  EXPECT_EQ(second.batch(0, 0).thinned_to(), std::nullopt);

  options.expect = {{.name = "x", .row_shape = Ids{3}}};
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "shape [2], and the model expects [3]",
                         [&] { graph.node_loader(users, options); }));
}

TEST(TorchClientIds, MapsStringsBothWays) {
  const auto tests = std::filesystem::path(GRAPHFEED_TESTS_FOLDER);
  const NodeIds ids = Graph::open(tests / "data/strings_v1").ids();
  EXPECT_EQ(flat(ids.encode({"zoë", "007"})), (Ids{2, 0}));
  EXPECT_EQ(ids.decode(ids.encode({"a,b", "007"})), (std::vector<std::string>{"a,b", "007"}));
  EXPECT_TRUE(
      fails_with(ErrorCode::kInvalidArgument, "\"7\" at position 0", [&] { ids.encode({"7"}); }));
}

TEST_P(TorchClient, SamplesByTimeByWeightAndByLayer) {
  const auto first_batch = [&](const NodeSeeds& seeds, NodeLoaderOptions options) {
    options.relation_fanouts = {{"buys", {2}}, {"follows", {0}}};
    options.batch_size = 2;
    options.transport = transport;
    return graph.node_loader(std::vector{seeds}, options).batch(0, 0);
  };
  const Batch timed = first_batch({Ids{101, 101}, "item", Ids{10, 30}}, {.time = "amount"});
  EXPECT_EQ(flat(timed.node_ids("user")), (Ids{1, 1, 3}));
  EXPECT_EQ(flat(timed.node_seeds("user")), (Ids{0, 1, 1}));
  EXPECT_EQ(flat(timed.seed_times("item")), (Ids{10, 30}));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "seed_times are dates", [&] {
    first_batch({Ids{101}, "item", Dates{{10}, TimeUnit::kDay}}, {.time = "amount"});
  }));
  EXPECT_EQ(flat(first_batch({Ids{100}, "item"}, {.weight = "amount"}).node_ids("user")), Ids{2});
  EXPECT_EQ(
      flat(
          first_batch({Ids{101}, "item"}, {.strategy = SamplingStrategy::kLabor}).node_ids("user")),
      (Ids{1, 3}));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "labor_drift needs strategy",
                         [&] { first_batch({Ids{101}, "item"}, {.labor_drift = 4}); }));
}

TEST_P(TorchClient, DeliversATypedBatchThatOutlivesTheGraph) {
  Loader loader = graph.node_loader({{Ids{101}, "item"}},
                                    {.relation_fanouts = {{"buys", {-1, 0}}, {"follows", {0, 1}}},
                                     .batch_size = 1,
                                     .features = {{"user", "x"}},
                                     .edge_features = {"amount"},
                                     .edge_ids = true,
                                     .transport = transport});
  EXPECT_EQ(loader.transport(), transport);
  const Batch batch = loader.batch(0, 0).to(at::kCPU);
  graph.close();

  EXPECT_EQ(flat(batch.seeds("item")), Ids{101});
  EXPECT_EQ(flat(batch.node_ids("user")), (Ids{1, 3, 2, 0}));
  EXPECT_EQ(batch.feature("x", "user").scalar_type(), at::kFloat);
  EXPECT_EQ(flat(batch.feature("x", "user")), (Ids{1, -1, 3, -3, 2, -2, 0, 0}));
  EXPECT_EQ(flat(batch.edge_index(0, "buys")), (Ids{0, 1, 0, 0}));
  EXPECT_EQ(flat(batch.edge_feature(0, "amount", "buys")), (Ids{10, 30}));
  EXPECT_EQ(flat(batch.edge_ids(1, "follows")), (Ids{1, 3}));
  EXPECT_EQ(batch.num_dst(1, "user"), 2);
  EXPECT_EQ(batch.num_src(1, "user"), 4);
  EXPECT_TRUE(
      fails_with(ErrorCode::kInvalidArgument, "no hop 2", [&] { batch.edge_index(2, "buys"); }));
  EXPECT_TRUE(
      fails_with(ErrorCode::kInvalidArgument, "not asked for", [&] { batch.label("x", "user"); }));
  EXPECT_TRUE(fails_with(ErrorCode::kUnknownLoader, "closed", [&] { loader.batch(0, 0); }));
}

TEST_P(TorchClient, EachPassIsTheNextEpochAndKeptTensorsStay) {
  Loader loader =
      graph.node_loader("odd", {.batch_size = 1, .labels = {"x"}, .transport = transport});
  std::vector<at::Tensor> kept;
  loader.set_epoch(3);
  for (uint64_t epoch = 3; epoch < 13; ++epoch) {
    for (const Batch& batch : loader) {
      EXPECT_EQ(batch.epoch(), epoch);
      kept.push_back(batch.label("x", "user"));
    }
  }
  ASSERT_EQ(kept.size(), 10 * loader.size());
  for (size_t i = 0; i < kept.size(); ++i)
    EXPECT_EQ(flat(kept[i]), (i % 2 ? Ids{3, -3} : Ids{1, -1}));
}

TEST_P(TorchClient, RefusesMistakesAtRegistration) {
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "seed 102 at position 1",
                         [&] { graph.node_loader({{Ids{100, 102}, "item"}}, {.batch_size = 1}); }));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "batch_size is 0",
                         [&] { graph.node_loader({{Ids{100}, "item"}}, {}); }));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "integers",
                         [&] { graph.node_loader(tensor_of({0}).to(at::kFloat), {}); }));
}

TEST_P(TorchClient, AnswersQuestionsAboutTheGraph) {
  EXPECT_EQ(graph.node_features("user").at("x").row_shape, Ids{2});
  EXPECT_EQ(graph.edge_features("buys").at("amount").dtype, DType::kInt64);
  EXPECT_EQ(flat(graph.node_ids("item")), (Ids{100, 101}));
  EXPECT_EQ(flat(graph.node_ids("user", 1)), (Ids{2, 3}));
  EXPECT_EQ(flat(graph.partition_of(tensor_of({101, 100}), "item")), (Ids{1, 0}));
  EXPECT_EQ(flat(graph.in_degrees(tensor_of({101, 100}), "buys")), (Ids{2, 2}));
  EXPECT_EQ(flat(graph.has_edges(tensor_of({1, 1}), tensor_of({101, 100}), "buys")), (Ids{1, 0}));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "a mask", [&] {
    graph.node_feature("x", "user")[tensor_of(Ids(20, 1)).to(at::kChar)];
  }));
}

TEST_P(TorchClient, ARequestHasTheNodesAndRowsOfALoadersBatch) {
  NodeLoaderOptions options{
      .fanouts = {1, 1}, .features = {"x"}, .seed = 4, .transport = transport};
  const Sampler sampler = graph.sampler(options);
  EXPECT_EQ(sampler.transport(), transport);
  options.batch_size = 1;
  Loader loader = graph.node_loader({{Ids{101, 100, 101, 100}, "item"}}, options);
  for (const Batch& batch : loader) {
    const Batch asked = sampler.sample({.seeds = {{flat(batch.seeds("item")), "item"}}},
                                       batch.epoch(), batch.step());
    EXPECT_EQ(flat(asked.node_ids("user")), flat(batch.node_ids("user")));
    EXPECT_EQ(flat(asked.feature("x", "user")), flat(batch.feature("x", "user")));
  }
  EXPECT_TRUE(
      fails_with(ErrorCode::kInvalidArgument, "are for loaders", [&] { graph.sampler(options); }));
}

TEST_P(TorchClient, ALinkRequestTakesAnyNegativesAndLeavesEdgesOut) {
  const Sampler sampler = graph.sampler({.fanouts = {-1}, .edge_ids = true, .transport = transport},
                                        {.negatives = {.strict = true}, .labels = {"amount"}});
  const Batch batch = sampler.sample({.links = {{Ids{1}, "buys"}},
                                      .negative_pairs = {{"buys", {{2, 2}, {100, 101}}}},
                                      .exclude_edges = {{"buys", {0}}}});
  EXPECT_EQ(flat(batch.label("amount", "buys")), Ids{10});
  EXPECT_EQ(flat(batch.node_ids("user").index({batch.negative_pairs("buys")[0]})), (Ids{2, 2}));
  EXPECT_EQ(flat(batch.negative_valid("buys")), (Ids{0, 1}));
  EXPECT_EQ(flat(batch.edge_ids(0, "buys")), (Ids{3, 2}));
  EXPECT_EQ(batch.seed_index("user").numel(), 0);
}

TEST_P(TorchClient, AStreamGivesEachErrorInItsPlace) {
  const Sampler sampler = graph.sampler({.fanouts = {1}, .transport = transport});
  const auto user = [](int64_t id) { return Request{.seeds = {{Ids{id}, "user"}}}; };
  Stream stream =
      sampler.stream({user(3), user(9), {.negative_pairs = {{"buys", {}}}}, user(1), user(0)}, 2);
  EXPECT_EQ(flat(stream.next()->seeds("user")), Ids{3});
  for (const char* cause : {"step 1: seed 9 at position 0", "which the links do not"})
    EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, cause, [&] { stream.next(); }));
  Ids rest;
  for (const Batch& batch : stream) {
    EXPECT_EQ(batch.epoch(), 2);
    rest.insert(rest.end(), {static_cast<int64_t>(batch.step()), flat(batch.seeds("user"))[0]});
  }
  EXPECT_EQ(rest, (Ids{3, 1, 4, 0}));
}

TEST_P(TorchClient, AnErrorNeitherEndsAPassNorSkipsAStepNorLosesAState) {
  // The second batch, of an item, has more tensors that are not empty, and is over the bound.
  const std::vector<NodeSeeds> seeds{{Ids{0}, "user"}, {Ids{100}, "item"}};
  NodeLoaderOptions options{.fanouts = {-1, -1, -1}, .batch_size = 1, .transport = transport};
  options.max_batch_bytes = smallest_bound_for_first_step(graph, seeds, options);
  Loader loader = graph.node_loader(seeds, options);
  auto pass = loader.begin();
  const auto fails_at_step_1 = [](auto action) {
    return fails_with(ErrorCode::kResourceExhausted, "epoch 0, step 1", action);
  };
  EXPECT_TRUE(fails_at_step_1([&] { ++pass; }));
  EXPECT_FALSE(pass == loader.end());
  EXPECT_TRUE(fails_at_step_1([&] { *pass; }));
  EXPECT_TRUE(fails_at_step_1([&] { ++pass; }));

  Loader resumed = graph.node_loader(seeds, options);
  resumed.load_state_dict(loader.state_dict());
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_TRUE(fails_at_step_1([&] { resumed.begin(); }));
}

}  // namespace
}  // namespace graphfeed
