#include "graphfeed/trainer_client/loader/batch_view.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/trainer_client/device/cuda/uploader.h"
#include "graphfeed/trainer_client/device/devices.h"

namespace graphfeed::client {
namespace {

// Arrays up to this fraction of a batch may be copied. A larger one that is kept holds at most this
// many times its size in memory.
constexpr uint64_t kSmallShare = 16;

}  // namespace

BatchView::BatchView(std::shared_ptr<const LoaderSchema> schema, BatchMemory memory)
    : schema_(std::move(schema)), memory_(std::move(memory)), reader_(memory_.bytes) {}

BatchView::BatchView(const BatchView& on_host, std::shared_ptr<cuda::Upload> upload,
                     std::map<TensorKey, Array> tensors, std::map<TensorKey, Array> host_copies)
    : schema_(on_host.schema_),
      reader_(on_host.reader_),
      upload_(std::move(upload)),
      on_device_(std::move(tensors)),
      host_copies_(std::move(host_copies)) {}

std::vector<TensorKey> BatchView::keys() const { return keys_of(reader_.table()); }

std::vector<TensorKey> BatchView::keys(TensorRole role) const {
  return keys_of(std::ranges::equal_range(reader_.table(), role, {},
                                          [](const TensorEntry& entry) { return entry.key.role; }));
}

std::vector<TensorKey> BatchView::keys_of(std::span<const TensorEntry> entries) const {
  std::vector<TensorKey> keys;
  keys.reserve(entries.size());
  for (const TensorEntry& entry : entries) {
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
  return upload_ &&
         (!upload_->is_lent() || kind_of(key.role).is_often_kept || view(key).byte_count() == 0);
}

const Array* BatchView::host_copy(TensorKey key) const {
  const auto found = host_copies_.find(key);
  return found == host_copies_.end() ? nullptr : &found->second;
}

Array BatchView::view(TensorKey key) const {
  if (upload_) return on_device_.at(key);
  const auto& [graph, batch] = *schema_;
  const auto [data, entries] = reader_.find(key, entry_bytes(graph, batch, key));
  return {dtype_of(graph, batch, key), shape_of(graph, batch, key, entries), data, memory_.owner};
}

Array BatchView::tensor(TensorKey key) const {
  Array array = view(key);
  if (upload_) return array;
  // Copy small arrays, since evaluation loops collect labels. A ring has few slots, so from a ring
  // only the arrays that are often kept need copying.
  if (array.byte_count() == 0 || array.byte_count() > bytes().size() / kSmallShare ||
      (memory_.in_ring && !kind_of(key.role).is_often_kept))
    return array;
  return make_array(array.dtype, std::vector(array.bytes().begin(), array.bytes().end()),
                    array.shape);
}

}  // namespace graphfeed::client
