#include "graphfeed/trainer_client/batch_view.h"

namespace graphfeed::client {
namespace {

// A kept tensor then pins at most this many times its own size.
constexpr uint64_t kSmallShare = 16;

// Of a tensor that is no stored feature.
DType dtype_of(const BatchSchema& batch, TensorRole role) {
  if (role == TensorRole::kSeedTimes || role == TensorRole::kLinkTimes)
    return batch.time_dtype.value();
  return role == TensorRole::kNegativeValid ? DType::kBool : DType::kInt64;
}

std::vector<int64_t> shape_of(const BatchSchema& batch, TensorRole role, int64_t size) {
  const int64_t negatives = std::max(batch.negatives, 1U);
  if (role == TensorRole::kEdgeIndex || role == TensorRole::kPairs) return {2, size / 2};
  if (role == TensorRole::kNegativePairs) return {2, size / 2 / negatives, negatives};
  if (role == TensorRole::kNegativeValid) return {size / negatives, negatives};
  return {size};
}

bool is_per_seed(TensorRole role) {
  using enum TensorRole;
  return role == kSeeds || role == kInputIndex || role == kLabel || role == kLinkSeeds ||
         role == kLinkInputIndex || role == kLinkLabel;
}

}  // namespace

const FeatureSchema* feature_of(const Schema& schema, TensorKey key) {
  if (key.role == TensorRole::kFeature || key.role == TensorRole::kLabel) {
    return &schema.node_types.at(key.owner).features.at(key.feature);
  }
  if (key.role != TensorRole::kEdgeFeature && key.role != TensorRole::kLinkLabel) return nullptr;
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
  const FeatureSchema* feature = feature_of(schema_->graph, key);
  const DType dtype = feature ? feature->dtype : dtype_of(schema_->batch, key.role);
  const auto [data, rows] = reader_.find(key, feature ? feature->row_bytes() : size_of(dtype));
  Array array{dtype,
              feature ? feature->shape_for(rows)
                      : shape_of(schema_->batch, key.role, static_cast<int64_t>(rows)),
              data, owner_};
  // Evaluation loops collect labels. A ring has few slots, so there nothing else needs copying.
  if (array.byte_count() == 0 || array.byte_count() > bytes().size() / kSmallShare ||
      (in_ring_ && !is_per_seed(key.role)))
    return array;
  return make_array(array.dtype, std::vector(data, data + array.byte_count()), array.shape);
}

}  // namespace graphfeed::client
