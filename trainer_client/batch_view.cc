#include "graphfeed/trainer_client/batch_view.h"

namespace graphfeed::client {

const FeatureSchema* feature_of(const Schema& schema, TensorKey key) {
  if (key.role == TensorRole::kFeature || key.role == TensorRole::kLabel) {
    return &schema.node_types.at(key.owner).features.at(key.feature);
  }
  if (key.role != TensorRole::kEdgeFeature) return nullptr;
  return &schema.relations.at(key.owner).features.at(key.feature);
}

BatchView::BatchView(std::shared_ptr<const LoaderSchema> schema, std::span<const std::byte> bytes,
                     std::shared_ptr<const void> owner)
    : schema_(std::move(schema)), owner_(std::move(owner)), reader_(bytes) {}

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
  return array;
}

}  // namespace graphfeed::client
