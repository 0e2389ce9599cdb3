#include <algorithm>

#include "pyg_stores.h"

namespace graphfeed::python {
namespace {

// Which of the tensors that depend on the options a link batch has.
struct LinkContents {
  bool pool;
  bool valid;
  bool times;
};

nb::tuple join_negatives(const client::BatchView& batch, uint32_t relation, LinkContents has) {
  using enum TensorRole;
  const auto pairs = batch.view({kPairs, relation}).values<int64_t>();
  const Array drawn = batch.view({has.pool ? kNegativeNodes : kNegativePairs, relation});
  const auto negatives = drawn.values<int64_t>();
  const int64_t links = std::ssize(pairs) / 2;
  const int64_t rows = has.pool ? links : drawn.shape[1];
  const int64_t width = drawn.shape.back();

  std::span<const uint8_t> valid;
  if (has.valid) {
    valid = batch.view({kNegativeValid, relation}).values<uint8_t>();
    require_of_batch(std::ssize(valid) == rows * width,
                     "negative_valid does not fit its negatives");
  }
  // The places of the negatives that are kept, row after row.
  std::vector<int64_t> found;
  found.reserve(rows * width);
  for (int64_t place = 0; place < rows * width; ++place) {
    if (!has.valid || valid[place] != 0) found.push_back(place);
  }
  const int64_t total = links + std::ssize(found);

  auto [index, sources] = allocate_array<int64_t>(DType::kInt64, {2, total});
  int64_t* destinations = std::ranges::copy(pairs.subspan(links), sources + total).out;
  sources = std::ranges::copy(pairs.first(links), sources).out;
  for (const int64_t place : found) {
    *sources++ = has.pool ? pairs[place / width] : negatives[place];
    *destinations++ = negatives[has.pool ? place % width : rows * width + place];
  }

  auto [labels, label] = allocate_array<float>(DType::kFloat32, {total});
  std::fill_n(std::fill_n(label, links, 1.0F), found.size(), 0.0F);

  nb::object all_times = nb::none();
  if (has.times) {
    // Times are int64 or float64, and are copied as bits.
    const Array given = batch.view({kLinkTimes, relation});
    const auto times = given.values<int64_t>();
    require_of_batch(std::ssize(times) == links && rows == links, "its times do not fit its links");
    auto [joined, next] = allocate_array<int64_t>(given.dtype, {total});
    next = std::ranges::copy(times, next).out;
    for (const int64_t place : found) *next++ = times[place / width];
    all_times = to_tensor(std::move(joined));
  }
  return nb::make_tuple(to_tensor(std::move(index)), to_tensor(std::move(labels)), all_times,
                        links);
}

}  // namespace

nb::list join_negatives_for_pyg(const client::BatchView& batch) {
  const LinkContents has{.pool = batch.keys(TensorRole::kNegativePairs).empty(),
                         .valid = !batch.keys(TensorRole::kNegativeValid).empty(),
                         .times = !batch.keys(TensorRole::kLinkTimes).empty()};
  nb::list joined;
  for (const uint32_t relation : batch.schema()->batch.seed_relations)
    joined.append(join_negatives(batch, relation, has));
  return joined;
}

}  // namespace graphfeed::python
