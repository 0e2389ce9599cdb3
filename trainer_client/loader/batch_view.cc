#include "graphfeed/trainer_client/loader/batch_view.h"

#include "graphfeed/common/error.h"
#include "graphfeed/trainer_client/device/cuda/uploader.h"
#include "graphfeed/trainer_client/device/devices.h"

namespace graphfeed::client {
namespace {

// A kept tensor then pins at most this many times its own size.
constexpr uint64_t kSmallShare = 16;

template <typename Owner>
const FeatureSchema* feature_in(const std::vector<Owner>& owners, TensorKey key) {
  require_of_batch(key.owner < owners.size() && key.feature < owners[key.owner].features.size(),
                   "it has a feature that the graph does not");
  return &owners[key.owner].features[key.feature];
}

// Of a tensor that is no stored feature.
DType dtype_of(const BatchSchema& batch, TensorRole role) {
  if (role == TensorRole::kSeedTimes || role == TensorRole::kLinkTimes) {
    require_of_batch(batch.time_dtype.has_value(), "it has times, and its loader has none");
    return *batch.time_dtype;
  }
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
    return feature_in(schema.node_types, key);
  }
  if (key.role != TensorRole::kEdgeFeature && key.role != TensorRole::kLinkLabel) return nullptr;
  return feature_in(schema.relations, key);
}

BatchView::BatchView(std::shared_ptr<const LoaderSchema> schema, BatchMemory memory)
    : schema_(std::move(schema)), memory_(std::move(memory)), reader_(memory_.bytes) {}

BatchView::BatchView(const BatchView& on_host, std::shared_ptr<cuda::Upload> upload,
                     std::map<TensorKey, Array> tensors)
    : schema_(on_host.schema_),
      reader_(on_host.reader_),
      upload_(std::move(upload)),
      on_device_(std::move(tensors)) {}

std::vector<TensorKey> BatchView::keys() const {
  std::vector<TensorKey> keys;
  for (const TensorEntry& entry : reader_.table()) {
    if (!upload_ || on_device_.contains(entry.key)) keys.push_back(entry.key);
  }
  return keys;
}

DeviceId BatchView::device() const {
  return upload_ ? DeviceId{upload_->device().kind(), upload_->device().index()} : DeviceId();
}

void BatchView::hand_to(void* stream) const {
  with_device_errors([&] { upload_->hand_to(stream); });
}

bool BatchView::needs_copy(TensorKey key) const {
  return upload_ && (is_per_seed(key.role) || view(key).byte_count() == 0);
}

Array BatchView::view(TensorKey key) const {
  if (upload_) return on_device_.at(key);
  const FeatureSchema* feature = feature_of(schema_->graph, key);
  const DType dtype = feature ? feature->dtype : dtype_of(schema_->batch, key.role);
  const auto [data, rows] = reader_.find(key, feature ? feature->row_bytes() : size_of(dtype));
  Array array{dtype,
              feature ? feature->shape_for(rows)
                      : shape_of(schema_->batch, key.role, static_cast<int64_t>(rows)),
              data, memory_.owner};
  require_of_batch(feature || array.size() == rows, "a tensor's length does not fit its shape");
  return array;
}

Array BatchView::tensor(TensorKey key) const {
  Array array = view(key);
  if (upload_) return array;
  // Evaluation loops collect labels. A ring has few slots, so there nothing else needs copying.
  if (array.byte_count() == 0 || array.byte_count() > bytes().size() / kSmallShare ||
      (memory_.in_ring && !is_per_seed(key.role)))
    return array;
  return make_array(array.dtype, std::vector(array.bytes().begin(), array.bytes().end()),
                    array.shape);
}

}  // namespace graphfeed::client
