#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graphfeed/common/open_options.h"
#include "graphfeed/common/schema.h"

// The options of graphs, loaders and samplers. They have the meanings of Python's options of the
// same names: see docs/guides/loaders.md.
//
// Throughout, an empty type or relation name stands for the graph's only one. With a feature or a
// mask, it stands for every type or relation that has a feature of that name.
namespace graphfeed {

struct ConnectOptions {
  // How long to wait for a server that is not up yet.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
  // The shared secret that admits a client to the server. GRAPHFEED_TOKEN by default.
  std::optional<std::string> token;
  // The job's name, which by default comes from the launcher. Tables belong to a job, and named
  // loaders are compared between the ranks of one job.
  std::optional<std::string> job;
  // The version of the graph. By default, the newest that every server has.
  std::optional<int64_t> version;
};

// kSubgraph expands each node once, as PyG does. kBlocks expands every node so far at each hop, as
// DGL does.
enum class Layout { kSubgraph, kBlocks };
// How ranks share the seeds. See docs/reference/sampling.md#seeds.
enum class SeedSplit { kLocal, kGlobal, kNone };
// How batches reach the trainer. kShm gives views of shared memory, and needs the server to run on
// this host as this user. kGrpc streams the same bytes. kAuto uses kShm where it can.
enum class Transport { kAuto, kShm, kGrpc };
// How a node's neighbours are chosen: at random, by the newest edges (which needs `time`), by
// LABOR-0, or as the nodes that random walks visit most.
enum class SamplingStrategy { kUniform, kLatest, kLabor, kVisits };
// Which edges a batch has among its nodes, as in PyG's `subgraph_type`.
enum class Subgraph { kDirectional, kBidirectional, kInduced };
// Whether a node draws its in-edges, its out-edges or both.
enum class Direction { kIn, kOut, kBoth };
// Where negatives' destinations come from: all nodes, one pool for the whole batch, the batch's
// other links, the partition of the link's destination, or LinkSeeds::negatives.
enum class NegativeMode { kUniform, kShared, kInBatch, kLocal, kGiven };
// What is hidden from a batch's sampling: its links and their reverses, only its links, or nothing.
enum class Exclude { kBoth, kTarget, kNone };
// Whether a batch over `max_batch_bytes` is an error, or has its last hop drawn again with a lower
// fanout.
enum class Oversize { kError, kThin };

// As seeds: every node of the type, or every edge of the relation.
struct All {};

// Times as ticks of `unit` since 1970 in UTC. The stored times may be in any unit.
struct Dates {
  std::vector<int64_t> ticks;
  TimeUnit unit;
};

// A time for each seed. If none are given, each seed takes its stored time.
using SeedTimes = std::variant<std::monostate, std::vector<int64_t>, std::vector<double>, Dates>;

struct Duration {
  int64_t ticks;
  TimeUnit unit;
};

// How much earlier than its seed an edge may be. A plain number is in the unit of the stored times.
using TimeWindow = std::variant<std::monostate, int64_t, double, Duration>;

// The options of a walk loader. See docs/guides/walks.md.
struct Walks {
  int64_t length = 0;  // Walk steps in each walk. Must be given.
  int64_t walks_per_seed = 1;
  // node2vec's return and in-out parameters.
  double p = 1;
  double q = 1;
  // The chance that a walk step goes back to the seed.
  double restart = 0;
  std::vector<RelationName> metapath;
};

// The options of SamplingStrategy::kVisits. See docs/guides/walks.md#visits.
struct Visits {
  int64_t walks = 10;    // From each node.
  int64_t rounds = 2;    // The most rounds of the metapath in a walk.
  double restart = 0.5;  // The chance that a walk ends after a round.
  std::vector<RelationName> metapath;
};

// Seeds by their string IDs, for a type whose nodes were given as strings.
struct Strings {
  std::vector<std::string> ids;
};

// One node type's seeds: IDs, the name of a stored mask, all its nodes, or string IDs.
struct NodeSeeds {
  std::variant<std::vector<int64_t>, std::string, All, Strings> nodes;
  std::string type;
  SeedTimes times;
};

// Links by the node IDs of their ends. They need not be stored edges.
struct Pairs {
  std::vector<int64_t> sources;
  std::vector<int64_t> destinations;
};

// One relation's seeds: edge IDs, the name of a stored mask, all its edges, or pairs of nodes.
struct LinkSeeds {
  std::variant<std::vector<int64_t>, std::string, All, Pairs> links;
  RelationName relation;
  SeedTimes times;
  // For NegativeMode::kGiven: k destinations for each seed.
  std::vector<int64_t> negatives;
};

// Names a node feature: "feat" in every type that has it, or {"paper", "feat"} in one type.
struct NodeFeatureName {
  NodeFeatureName(const char* name) : name(name) {}             // NOLINT(*-explicit-constructor)
  NodeFeatureName(std::string name) : name(std::move(name)) {}  // NOLINT(*-explicit-constructor)
  NodeFeatureName(std::string type, std::string name)
      : type(std::move(type)), name(std::move(name)) {}

  std::string type;
  std::string name;
};

// Names an edge feature, in every relation that has it or in one relation.
struct EdgeFeatureName {
  EdgeFeatureName(const char* name) : name(name) {}             // NOLINT(*-explicit-constructor)
  EdgeFeatureName(std::string name) : name(std::move(name)) {}  // NOLINT(*-explicit-constructor)
  EdgeFeatureName(RelationName relation, std::string name)
      : relation(std::move(relation)), name(std::move(name)) {}

  RelationName relation;
  std::string name;
};

// A reverse relation that lacks the `edge_mask` or `time` feature can take it from its forward
// relation. This says in which batches it does: those of links, all, or none.
enum class Follow { kLinks, kAlways, kNever };

// The dtype and row shape that the model needs of a loaded feature or label. The loader is rejected
// if they differ. A field that is left unset is not checked.
struct Expectation {
  std::string name;
  std::optional<DType> dtype;
  std::optional<std::vector<int64_t>> row_shape;
  // The name of a node type, or a relation. By default, every one that loads the feature.
  RelationName owner;
};

// The options that node loaders, link loaders and samplers share. The server validates them when
// the loader is made.
template <typename LabelName>
struct LoaderOptions {
  // The most edges that a node draws at each hop, from the seeds outward, with -1 for all. Give
  // `fanouts` for all relations, or `relation_fanouts` with a list for each.
  std::vector<int64_t> fanouts;
  std::map<RelationName, std::vector<int64_t>> relation_fanouts;
  int64_t batch_size = 0;  // Seeds per step on each rank. Must be given.
  Layout layout = Layout::kSubgraph;
  // The stored features to deliver for all nodes, for the seeds, and for the sampled edges.
  std::vector<NodeFeatureName> features;
  std::vector<LabelName> labels;
  std::vector<EdgeFeatureName> edge_features;
  bool edge_ids = false;  // Deliver the sampled edges' IDs.
  bool replace = false;   // Draw with replacement.
  bool shuffle = false;
  uint64_t seed = 0;       // The random seed, which decides the order and all draws.
  bool drop_last = false;  // Leave out the last step unless it is full on every rank.
  // From RANK and WORLD_SIZE by default, as torchrun sets them.
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  SeedSplit split = SeedSplit::kLocal;
  // Appears in errors and in the status. Ranks' loaders of one name are checked for agreement.
  std::string name;
  // How many batches are built ahead. The default is one more than the server has samplers, which
  // keeps them all busy.
  std::optional<int64_t> prefetch;
  Transport transport = Transport::kAuto;
  // These three name stored features. Only edges where `edge_mask` is true are sampled. Edges are
  // drawn in proportion to `weight`. With `time`, each seed sees only edges no later than itself.
  std::string edge_mask;
  std::string weight;
  std::string time;
  bool strict_time = false;  // Keep only edges that are strictly earlier than the seed.
  SamplingStrategy strategy = SamplingStrategy::kUniform;
  std::vector<Expectation> expect;
  // No larger batch is delivered. `on_oversize` says what happens to one.
  std::optional<int64_t> max_batch_bytes;
  Oversize on_oversize = Oversize::kError;
  // Where batches are delivered: "cpu", "cuda" or "cuda:N". See docs/guides/gpu.md.
  std::string device = "cpu";
  uint64_t device_cache = 0;  // Bytes of feature rows to keep on the GPU.
  bool widen = false;         // Convert half-precision node features to float32 on the GPU.
  Follow follow = Follow::kLinks;
  bool compressed = false;  // Deliver each hop's edges as CSC and CSR too.
  // With kLabor: the number of steps for which a source node keeps its random number, so that
  // consecutive batches share rows.
  std::optional<int64_t> labor_drift;
  bool disjoint = false;  // Give each seed a separate subgraph.
  Subgraph subgraph = Subgraph::kDirectional;
  Direction direction = Direction::kIn;
  // In place of `time`: names a time feature for each node type, or for each relation.
  std::vector<NodeFeatureName> node_times;
  std::vector<EdgeFeatureName> edge_times;
  TimeWindow time_window;
  std::optional<Visits> visits;  // With kVisits.
};

using NodeLoaderOptions = LoaderOptions<NodeFeatureName>;

// How a link loader draws negatives. See docs/guides/links.md#negatives.
struct Negatives {
  int64_t k = 0;  // How many for each link, or the size of a shared pool.
  NegativeMode mode = NegativeMode::kUniform;
  bool strict = false;  // A valid negative is never a stored edge, or its own link.
};

struct LinkLoaderOptions : LoaderOptions<EdgeFeatureName> {
  Negatives negatives;
  Exclude exclude = Exclude::kBoth;
  // Names each relation's reverse. Reverses that partitioning added need not be listed.
  std::map<RelationName, RelationName> reverse;
  // Do not recognise reverses by names such as "rev_NAME". This is Python's reverse=False.
  bool ignore_reverse_names = false;
};

// A sampler rejects batch_size, shuffle, drop_last, rank, world_size and split.
using SamplerOptions = NodeLoaderOptions;

// A sampler's further options, for requests that have links or exclude edges. They mean the same as
// in a link loader.
struct SamplerLinkOptions {
  Negatives negatives;
  Exclude exclude = Exclude::kBoth;
  std::map<RelationName, RelationName> reverse;
  bool ignore_reverse_names = false;
  std::vector<EdgeFeatureName> labels;
};

// Whether an ID that the graph lacks fails a request, or is left out of it.
enum class Unknown { kError, kSkip };

// Asks a sampler for one batch. Give either `seeds` or `links`. See docs/guides/requests.md.
struct Request {
  std::vector<NodeSeeds> seeds;
  std::vector<LinkSeeds> links;
  // Negatives to use in place of drawn ones. Spell each relation exactly as in `links`.
  std::map<RelationName, Pairs> negative_pairs;
  int64_t negatives_per_row = 1;
  // The IDs of edges to leave out of every hop.
  std::map<RelationName, std::vector<int64_t>> exclude_edges;
  Unknown unknown = Unknown::kError;
};

}  // namespace graphfeed
