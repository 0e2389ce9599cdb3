#include "graphfeed/trainer_client/batch_view.h"

namespace graphfeed::client {
namespace {

// A kept tensor then pins at most this many times its own size.
constexpr uint64_t kSmallShare = 16;

}  // namespace

const FeatureSchema* feature_of(const Schema& schema, TensorKey key) {
  if (key.role == TensorRole::kFeature || key.role == TensorRole::kLabel) {
    return &schema.node_types.at(key.owner).features.at(key.feature);
  }
  if (key.role != TensorRole::kEdgeFeature) return nullptr;
  return &schema.relations.at(key.owner).features.at(key.feature);
}

BatchView::BatchView(std::shared_ptr<const LoaderSchema> schema, std::span<const std::byte> bytes,
                     std::shared_ptr<const void> owner, bool in_ring)
    : schema_(std::move(schema)), owner_(std::move(owner)), in_ring_(in_ring), reader_(bytes) {}

std::vector<TensorKey> BatchView::keys() const {
  std::vector<TensorKey> keys;
  for (const TensorEntry& entry : reader_.table()) keys.push_back(entry.key);
  return keys;
}

Array BatchView::tensor(TensorKey key) const {
  static const FeatureSchema kIntegers{.dtype = DType::kInt64};
  const FeatureSchema* feature = feature_of(schema_->graph, key);
  if (!feature) feature = &kIntegers;
  const auto [data, rows] = reader_.find(key, feature->row_bytes());
  Array array{feature->dtype, feature->shape_for(rows), data, owner_};
  if (key.role == TensorRole::kEdgeIndex) array.shape = {2, static_cast<int64_t>(rows / 2)};
  // Evaluation loops collect labels. A ring has few slots, so there nothing else needs copying.
  const bool per_seed = key.role == TensorRole::kSeeds || key.role == TensorRole::kInputIndex ||
                        key.role == TensorRole::kLabel;
  if (array.byte_count() == 0 || array.byte_count() > bytes().size() / kSmallShare ||
      (in_ring_ && !per_seed))
    return array;
  return make_array(array.dtype, std::vector(data, data + array.byte_count()), array.shape);
}

}  // namespace graphfeed::client
