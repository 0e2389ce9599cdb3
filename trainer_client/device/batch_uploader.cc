#include "graphfeed/trainer_client/device/batch_uploader.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/trainer_client/device/devices.h"

namespace graphfeed::client {
namespace {

static_assert(kReservationUnit % cuda::HostBatch::kPageUnit == 0);

// With the one being pulled and one that waits for a buffer, the ring then lends at most four.
constexpr size_t kCopiesInFlight = 2;
constexpr uint64_t kCacheFillBytes = 64 * kMiB;

// A buffer has the uploaded bytes, and then each tensor that is assembled from them.
cuda::PoolLimits limits_for(const LoaderSchema& schema, uint32_t prefetch,
                            std::optional<uint64_t> max_batch_bytes) {
  uint64_t growth = 0;
  uint64_t padding = 0;
  for (uint32_t type = 0; type < schema.batch.features.size(); ++type) {
    for (const uint32_t position : schema.batch.features[type]) {
      const DType stored = schema.graph.node_types[type].features[position].dtype;
      const uint64_t factor = size_of(schema.batch.delivered_dtype(stored)) / size_of(stored);
      if (factor == 1 && schema.batch.cached_rows_of(type) == 0) continue;
      growth = std::max(growth, factor);
      padding += 2 * cuda::Uploader::kAlignment;
    }
  }
  // A type's places are as large as its node IDs, which are in the bound and are not assembled.
  return {prefetch + 2,
          max_batch_bytes
              ? saturating_add(saturating_multiply(*max_batch_bytes, 1 + growth), padding)
              : 0};
}

uint64_t offset_of(const BatchView& batch, TensorKey key) {
  return batch.view(key).data - batch.bytes().data();
}

}  // namespace

BatchUploader::BatchUploader(const std::shared_ptr<cuda::Device>& device,
                             const LoaderSchema& schema, uint32_t prefetch,
                             std::optional<uint64_t> max_batch_bytes, const ReadCachedRows& read)
    : uploader_(device, limits_for(schema, prefetch, max_batch_bytes)) {
  for (uint32_t type = 0; type < schema.batch.features.size(); ++type) {
    for (const uint32_t position : schema.batch.features[type])
      fill_cache(type, position, schema, read);
  }
}

void BatchUploader::fill_cache(uint32_t type, uint32_t position, const LoaderSchema& schema,
                               const ReadCachedRows& read) {
  const FeatureSchema& feature = schema.graph.node_types[type].features[position];
  const uint64_t rows = schema.batch.cached_rows_of(type);
  if (rows == 0 || feature.row_bytes() == 0) return;
  std::byte* const cache = uploader_.add_cache(rows * feature.row_bytes());
  const uint64_t run = divide_up(kCacheFillBytes, feature.row_bytes());
  for (uint64_t first = 0; first < rows; first += run) {
    uploader_.fill_cache(cache + first * feature.row_bytes(),
                         read(type, feature, first, std::min(run, rows - first)).bytes());
  }
  caches_[{TensorRole::kFeature, type, 0, position}] = cache;
}

std::optional<cuda::Uploader::Feature> BatchUploader::plan(const BatchView& batch,
                                                           TensorKey key) const {
  if (key.role != TensorRole::kFeature) return std::nullopt;
  const auto& [graph, contents] = *batch.schema();
  const FeatureSchema& stored = *feature_of(graph, key);
  cuda::Uploader::Feature feature{batch.view({TensorRole::kNodeIds, key.owner}).rows(),
                                  stored.row_bytes(), offset_of(batch, key)};
  if (contents.delivered_dtype(stored.dtype) != stored.dtype) {
    feature.widening =
        stored.dtype == DType::kFloat16 ? cuda::Widening::kFloat16 : cuda::Widening::kBFloat16;
  }
  if (contents.cached_rows_of(key.owner) > 0) {
    feature.places_offset = offset_of(batch, {TensorRole::kRowPlaces, key.owner});
    feature.cached = caches_.contains(key) ? caches_.at(key) : nullptr;
  }
  const bool is_as_uploaded = !feature.places_offset && feature.widening == cuda::Widening::kNone;
  return is_as_uploaded ? std::nullopt : std::optional(feature);
}

BatchView BatchUploader::upload(const BatchView& batch) {
  std::vector<TensorKey> assembled;
  std::vector<cuda::Uploader::Feature> features;
  for (const TensorKey key : batch.keys()) {
    if (const auto feature = plan(batch, key)) {
      assembled.push_back(key);
      features.push_back(*feature);
    }
  }
  const BatchMemory& memory = batch.memory();
  const std::shared_ptr<cuda::Upload> upload = with_device_errors([&] {
    return uploader_.upload({memory.bytes, memory.owner, memory.mapping, memory.generation},
                            features);
  });

  std::map<TensorKey, Array> tensors;
  for (const TensorKey key : batch.keys()) {
    const Array view = batch.view(key);
    if (key.role == TensorRole::kNodeCounts) {
      tensors[key] = make_array(view.dtype, std::vector(view.bytes().begin(), view.bytes().end()));
    } else if (key.role != TensorRole::kRowPlaces) {
      tensors[key] = {view.dtype, view.shape, upload->data() + offset_of(batch, key), upload};
    }
  }
  for (size_t i = 0; i < assembled.size(); ++i) {
    Array& tensor = tensors[assembled[i]];
    tensor.dtype = batch.schema()->batch.delivered_dtype(tensor.dtype);
    tensor.shape.front() = static_cast<int64_t>(features[i].rows);
    tensor.data = upload->assembled(i);
  }
  return {batch, upload, std::move(tensors)};
}

void BatchUploader::end_leases() {
  with_device_errors([&] { uploader_.end_leases(kCopiesInFlight); });
}

bool BatchUploader::end_all_leases() {
  const bool had_any = uploader_.has_leases();
  with_device_errors([&] { uploader_.end_leases(0); });
  return had_any;
}

uint64_t count_cached_rows(const BatchView& on_host) {
  uint64_t rows = 0;
  for (const TensorKey key : on_host.keys()) {
    if (key.role == TensorRole::kFeature)
      rows += on_host.view({TensorRole::kNodeIds, key.owner}).rows() - on_host.view(key).rows();
  }
  return rows;
}

}  // namespace graphfeed::client
