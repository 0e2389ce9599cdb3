#include "graphfeed/server/planning/loader_contracts.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/rows/disk/bulk_reader.h"

namespace graphfeed {
namespace {

using Expectation = v1::RegisterLoaderRequest::Expectation;

struct Loaded {
  RelationName owner;  // A node type has just a name.
  std::string label;
  const FeatureSchema* feature;
  DType dtype;  // As it is delivered.
};

std::vector<Loaded> list_loaded(const Schema& schema, const BatchSchema& batch) {
  std::vector<Loaded> loaded;
  for (const TensorKey key : list_loaded_features(schema, batch)) {
    const FeatureSchema* feature = feature_of(schema, key);
    const bool of_nodes = kind_of(key.role).owner == TensorKind::Owner::kNodeType;
    loaded.push_back(
        {of_nodes ? RelationName(schema.node_types[key.owner].name)
                  : schema.relation_name(key.owner),
         std::format("{} feature {}",
                     of_nodes ? schema.node_noun(key.owner) : schema.edge_noun(key.owner),
                     quote(feature->name)),
         feature,
         key.role == TensorRole::kFeature ? batch.delivered_dtype(feature->dtype)
                                          : feature->dtype});
  }
  return loaded;
}

bool applies(const Expectation& expected, const Loaded& loaded) {
  const RelationName owner = from_message(expected.owner());
  return expected.name() == loaded.feature->name &&
         (owner == RelationName() || owner == loaded.owner ||
          owner == RelationName(loaded.owner.name));
}

void check(const Expectation& expected, const Loaded& loaded) {
  const FeatureSchema& stored = *loaded.feature;
  if (!expected.dtype().empty() && expected.dtype() != name_of(loaded.dtype)) {
    refuse("expect: the {} has the dtype {}, and the model expects {}", loaded.label,
           quote(name_of(loaded.dtype)), quote(expected.dtype()));
  }
  const auto& extents = expected.row_shape().extents();
  if (expected.has_row_shape() && !std::ranges::equal(extents, stored.row_shape)) {
    refuse("expect: the {} has rows of shape {}, and the model expects {}", loaded.label,
           format_shape(stored.row_shape), format_shape({extents.begin(), extents.end()}));
  }
}

uint64_t bytes_of_first_seeds(const Schema& schema, const LoaderPlan& plan,
                              const SeedTable& seeds) {
  // A seed's ID and input position, and its place in the batch.
  constexpr uint64_t kSeedBytes = 3 * sizeof(int64_t);
  const BatchSchema& batch = plan.batch;
  uint64_t bytes = 0;
  std::vector<std::pair<uint32_t, NodeIndex>> nodes;
  for (const uint64_t row : plan.schedule().select(seeds.size(), plan.shuffle_key(0), 0)) {
    const uint32_t owner = seeds[row].owner;
    bytes = saturating_add(
        bytes,
        kSeedBytes + (batch.links
                          ? row_bytes(schema.relations[owner].features, batch.edge_labels[owner])
                          : row_bytes(schema.node_types[owner].features, batch.labels[owner])));
    if (!batch.links) nodes.emplace_back(owner, seeds[row].index);
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  for (const auto& [type, node] : nodes) {
    bytes = saturating_add(
        bytes, sizeof(UserId) + row_bytes(schema.node_types[type].features, batch.features[type]));
  }
  return bytes;
}

}  // namespace

void check_expectations(const Schema& schema, const BatchSchema& batch,
                        const v1::RegisterLoaderRequest& request) {
  const std::vector<Loaded> loaded = list_loaded(schema, batch);
  for (const Expectation& expected : request.expect()) {
    bool found = false;
    std::vector<std::string> labels;
    for (const Loaded& each : loaded) {
      labels.push_back(each.label);
      if (!applies(expected, each)) continue;
      found = true;
      check(expected, each);
    }
    if (found) continue;
    const std::string& owner = expected.owner().name();
    refuse("expect: {}{} is not loaded (loaded: {})", quote(expected.name()),
           owner.empty() ? "" : " of " + quote(owner), join(labels));
  }
}

void check_seeds_fit(const Schema& schema, const LoaderPlan& plan, const SeedTable& seeds,
                     uint64_t ring_memory) {
  if (plan.options.requests() || plan.schedule().steps() == 0) return;
  const uint64_t bytes = bytes_of_first_seeds(schema, plan, seeds);
  const auto check_bound = [&](const char* name, uint64_t bound) {
    if (bytes <= bound) return;
    fail(ErrorCode::kResourceExhausted,
         "a batch needs {} bytes ({}) for its seeds alone, and {} is {}; lower batch_size, load "
         "fewer features or raise it",
         bytes, format_bytes(bytes), name, bound);
  };
  if (plan.options.has_max_batch_bytes())
    check_bound("max_batch_bytes", plan.options.max_batch_bytes());
  check_bound("the ring memory", ring_memory);
}

void check_feature_memory(const Schema& schema, const LoaderPlan& plan,
                          std::optional<uint64_t> feature_memory, uint64_t feature_bytes,
                          uint32_t servers) {
  if (!feature_memory || *feature_memory >= feature_bytes) return;
  // A request may be for one node.
  const BatchExtents extents = plan.extents(schema);
  uint64_t bytes = 0;
  for (const TensorKey key : list_tensors(schema, plan.batch)) {
    const FeatureSchema* feature = feature_of(schema, key);
    if (!feature) continue;
    const uint64_t rows = plan.options.requests() ? 1 : most_rows(schema, plan.batch, extents, key);
    bytes = saturating_add(bytes, saturating_multiply(rows, feature->stored_row_bytes()));
  }
  // A larger batch is read in pieces.
  const uint64_t needed = std::min({bytes, kReadBufferBytes, feature_bytes});
  if (*feature_memory >= needed) return;
  fail(ErrorCode::kResourceExhausted,
       "reading a batch's rows needs {} bytes ({}) of feature memory{}, and there are {} bytes; "
       "raise --feature-memory, or lower batch_size or the fanouts",
       needed * servers, format_bytes(needed * servers),
       servers > 1 ? std::format(" for {} servers", servers) : "", *feature_memory * servers);
}

}  // namespace graphfeed
