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

// docs/guides/loaders.md says what each option means. Throughout, an empty type or relation name stands for
// the graph's only one; for a feature or a mask, it stands for all that have that name.
namespace graphfeed {

struct ConnectOptions {
  // How long to wait for a server that is not up yet.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
  // GRAPHFEED_TOKEN by default.
  std::optional<std::string> token;
  // Tables belong to a job, and named loaders are compared within one. The launcher's by default.
  std::optional<std::string> job;
  // Of the graph. By default the newest that every server has.
  std::optional<int64_t> version;
};

enum class Layout { kSubgraph, kBlocks };
enum class SeedSplit { kLocal, kGlobal, kNone };
enum class Transport { kAuto, kShm, kGrpc };
enum class SamplingStrategy { kUniform, kLatest, kLabor, kVisits };
enum class Subgraph { kDirectional, kBidirectional, kInduced };
enum class Direction { kIn, kOut, kBoth };
enum class NegativeMode { kUniform, kShared, kInBatch, kLocal, kGiven };
enum class Exclude { kBoth, kTarget, kNone };
enum class Oversize { kError, kThin };

struct All {};

// Since 1970 in UTC. They suit stored times in any unit.
struct Dates {
  std::vector<int64_t> ticks;
  TimeUnit unit;
};

// One for each seed. Without them, seeds take their own stored times.
using SeedTimes = std::variant<std::monostate, std::vector<int64_t>, std::vector<double>, Dates>;

struct Duration {
  int64_t ticks;
  TimeUnit unit;
};

// A plain number is in the unit of the stored times.
using TimeWindow = std::variant<std::monostate, int64_t, double, Duration>;

// docs/guides/walks.md explains these two.
struct Walks {
  int64_t length = 0;  // Must be given.
  int64_t walks_per_seed = 1;
  double p = 1;
  double q = 1;
  double restart = 0;
  std::vector<RelationName> metapath;
};

struct Visits {
  int64_t walks = 10;
  int64_t rounds = 2;
  double restart = 0.5;
  std::vector<RelationName> metapath;
};

// For a type whose nodes were given as strings.
struct Strings {
  std::vector<std::string> ids;
};

// One node type's seeds: IDs, the name of a stored mask, all its nodes, or string IDs.
struct NodeSeeds {
  std::variant<std::vector<int64_t>, std::string, All, Strings> nodes;
  std::string type;
  SeedTimes times;
};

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

struct NodeFeatureName {
  NodeFeatureName(const char* name) : name(name) {}             // NOLINT(*-explicit-constructor)
  NodeFeatureName(std::string name) : name(std::move(name)) {}  // NOLINT(*-explicit-constructor)
  NodeFeatureName(std::string type, std::string name)
      : type(std::move(type)), name(std::move(name)) {}

  std::string type;
  std::string name;
};

struct EdgeFeatureName {
  EdgeFeatureName(const char* name) : name(name) {}             // NOLINT(*-explicit-constructor)
  EdgeFeatureName(std::string name) : name(std::move(name)) {}  // NOLINT(*-explicit-constructor)
  EdgeFeatureName(RelationName relation, std::string name)
      : relation(std::move(relation)), name(std::move(name)) {}

  RelationName relation;
  std::string name;
};

// In which batches a reverse that lacks the mask or the times takes its forward relation's.
enum class Follow { kLinks, kAlways, kNever };

// What the model needs of a feature or label that is loaded. What is left out may be anything.
struct Expectation {
  std::string name;
  std::optional<DType> dtype;
  std::optional<std::vector<int64_t>> row_shape;
  // A node type's name, or a relation. By default, each that loads the feature.
  RelationName owner;
};

// The server validates these when the loader registers.
template <typename LabelName>
struct LoaderOptions {
  // From the seeds outward, with -1 for all: one list for every relation, or a list for each.
  std::vector<int64_t> fanouts;
  std::map<RelationName, std::vector<int64_t>> relation_fanouts;
  int64_t batch_size = 0;  // Must be given.
  Layout layout = Layout::kSubgraph;
  std::vector<NodeFeatureName> features;
  std::vector<LabelName> labels;
  std::vector<EdgeFeatureName> edge_features;
  bool edge_ids = false;
  bool replace = false;
  bool shuffle = false;
  uint64_t seed = 0;
  bool drop_last = false;
  // From RANK and WORLD_SIZE by default, as torchrun sets them.
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  SeedSplit split = SeedSplit::kLocal;
  std::string name;
  // One more than the server's samplers by default, which keeps them all busy.
  std::optional<int64_t> prefetch;
  Transport transport = Transport::kAuto;
  // These three name stored features.
  std::string edge_mask;
  std::string weight;
  std::string time;
  bool strict_time = false;
  SamplingStrategy strategy = SamplingStrategy::kUniform;
  std::vector<Expectation> expect;
  std::optional<int64_t> max_batch_bytes;
  Oversize on_oversize = Oversize::kError;
  // "cpu", "cuda" or "cuda:N". docs/guides/gpu.md explains these three.
  std::string device = "cpu";
  uint64_t device_cache = 0;  // Bytes.
  bool widen = false;
  Follow follow = Follow::kLinks;
  bool compressed = false;
  // With kLabor: a source keeps its random number for this many steps.
  std::optional<int64_t> labor_drift;
  bool disjoint = false;
  Subgraph subgraph = Subgraph::kDirectional;
  Direction direction = Direction::kIn;
  // In place of `time`: a feature for each node type, or for each relation.
  std::vector<NodeFeatureName> node_times;
  std::vector<EdgeFeatureName> edge_times;
  TimeWindow time_window;
  std::optional<Visits> visits;  // With kVisits.
};

using NodeLoaderOptions = LoaderOptions<NodeFeatureName>;

struct Negatives {
  int64_t k = 0;
  NegativeMode mode = NegativeMode::kUniform;
  bool strict = false;
};

struct LinkLoaderOptions : LoaderOptions<EdgeFeatureName> {
  Negatives negatives;
  Exclude exclude = Exclude::kBoth;
  // Only for reverse relations that partitioning did not add.
  std::map<RelationName, RelationName> reverse;
  bool ignore_reverse_names = false;  // Python's reverse=False.
};

// A sampler refuses the options on order and ranks, and batch_size.
using SamplerOptions = NodeLoaderOptions;

// What a sampler needs besides for links and for excluded edges, as a link loader takes it.
struct SamplerLinkOptions {
  Negatives negatives;
  Exclude exclude = Exclude::kBoth;
  std::map<RelationName, RelationName> reverse;
  bool ignore_reverse_names = false;
  std::vector<EdgeFeatureName> labels;
};

enum class Unknown { kError, kSkip };

// One batch of a sampler: of nodes or of links. docs/guides/requests.md says what each part means.
struct Request {
  std::vector<NodeSeeds> seeds;
  std::vector<LinkSeeds> links;
  std::map<RelationName, Pairs> negative_pairs;  // Keyed just as `links` names the relations.
  int64_t negatives_per_row = 1;
  std::map<RelationName, std::vector<int64_t>> exclude_edges;
  Unknown unknown = Unknown::kError;
};

}  // namespace graphfeed
