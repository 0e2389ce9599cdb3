#include "graphfeed/trainer_client/device/batch_uploader.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/trainer_client/device/devices.h"
#include "graphfeed/trainer_client/device/host_copies.h"

namespace graphfeed::client {
namespace {

static_assert(kReservationUnit % cuda::HostBatch::kPageUnit == 0);

// With the batch being pulled and one that waits for a buffer, at most four slots are then held.
constexpr size_t kCopiesInFlight = 2;
constexpr uint64_t kCacheFillBytes = 64 * kMiB;

cuda::Widening widening_of(const FeatureSchema& feature, const BatchSchema& batch) {
  using enum cuda::Widening;
  if (feature.quantization) return feature.quantization->bits == 8 ? k8Bit : k4Bit;
  if (batch.delivered_dtype(feature.dtype) == feature.dtype) return kNone;
  return feature.dtype == DType::kFloat16 ? kFloat16 : kBFloat16;
}

// A buffer holds the uploaded bytes, followed by each tensor that is assembled from them.
cuda::PoolLimits limits_for(const LoaderSchema& schema, uint32_t prefetch,
                            std::optional<uint64_t> max_batch_bytes) {
  uint64_t growth = 0;
  uint64_t padding = 0;
  for (uint32_t type = 0; type < schema.batch.features.size(); ++type) {
    for (const uint32_t position : schema.batch.features[type]) {
      const FeatureSchema& feature = schema.graph.node_types[type].features[position];
      if (widening_of(feature, schema.batch) == cuda::Widening::kNone &&
          schema.batch.cached_rows_of(type) == 0)
        continue;
      // The bound counts half-precision rows as stored, but rows of 8 or 4 bits as float32.
      growth = std::max<uint64_t>(
          growth, size_of(schema.batch.delivered_dtype(feature.dtype)) / size_of(feature.dtype));
      padding += 2 * cuda::Uploader::kAlignment;
    }
  }
  // Besides the buffers lent to the trainer, a peek needs one while another holds the next batch.
  const uint32_t buffers = cuda::kMostLoans + std::max(prefetch, 2U);
  // Row places need no extra room. They are as large as the type's node IDs, which count towards
  // the bound but are not assembled.
  return {buffers, max_batch_bytes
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
    for (const uint32_t position : schema.batch.features[type]) {
      const FeatureSchema& feature = schema.graph.node_types[type].features[position];
      residents_[{TensorRole::kFeature, type, 0, position}] = {
          upload_format(feature, schema.batch),
          fill_cache(type, feature, schema.batch.cached_rows_of(type), read)};
    }
  }
}

cuda::RowFormat BatchUploader::upload_format(const FeatureSchema& feature,
                                             const BatchSchema& batch) {
  cuda::RowFormat format{feature.stored_row_bytes(), widening_of(feature, batch)};
  if (!feature.quantization || feature.quantization->table.empty()) return format;
  const auto table = std::as_bytes(std::span(feature.quantization->table));
  std::byte* const on_device = uploader_.add_cache(table.size(), "a feature's table of codes");
  uploader_.fill_cache(on_device, table);
  format.columns = feature.quantization->width();
  format.table = reinterpret_cast<const float*>(on_device);
  return format;
}

const std::byte* BatchUploader::fill_cache(uint32_t type, const FeatureSchema& feature,
                                           uint64_t rows, const ReadCachedRows& read) {
  const uint64_t row_bytes = feature.stored_row_bytes();
  if (rows == 0 || row_bytes == 0) return nullptr;
  std::byte* const cache = uploader_.add_cache(rows * row_bytes);
  const uint64_t run = divide_up(kCacheFillBytes, row_bytes);
  for (uint64_t first = 0; first < rows; first += run) {
    uploader_.fill_cache(cache + first * row_bytes,
                         read(type, feature, first, std::min(run, rows - first)).bytes());
  }
  return cache;
}

std::optional<cuda::Uploader::Feature> BatchUploader::plan(const BatchView& batch,
                                                           TensorKey key) const {
  if (key.role != TensorRole::kFeature) return std::nullopt;
  const auto resident = residents_.find(key);
  require_of_batch(resident != residents_.end(), "it has a feature that its loader does not");
  const auto& [format, cached] = resident->second;
  cuda::Uploader::Feature feature{batch.view({TensorRole::kNodeIds, key.owner}).rows(), format,
                                  offset_of(batch, key), std::nullopt, cached};
  if (batch.schema()->batch.cached_rows_of(key.owner) > 0)
    feature.places_offset = offset_of(batch, {TensorRole::kRowPlaces, key.owner});
  const bool is_as_uploaded = !feature.places_offset && format.widening == cuda::Widening::kNone;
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
    const FeatureSchema& feature = *feature_of(batch.schema()->graph, assembled[i]);
    tensor.dtype = batch.schema()->batch.delivered_dtype(feature.dtype);
    tensor.shape = feature.shape_for(features[i].rows);
    tensor.data = upload->assembled(i);
  }
  return {batch, upload, std::move(tensors), make_host_copies(batch)};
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
