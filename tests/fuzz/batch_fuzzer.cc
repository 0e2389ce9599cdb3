// Reads any bytes as a batch. Either that fails as damaged, or each tensor is what the table says.

#include <cstring>

#include "graphfeed/common/error.h"
#include "graphfeed/trainer_client/loader/batch_memory.h"
#include "graphfeed/trainer_client/loader/batch_view.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

std::shared_ptr<client::LoaderSchema> choose_schema(Input& input) {
  const std::vector<FeatureSchema> features{
      {"label", DType::kInt64}, {"x", DType::kFloat16, {2, 3}}, {"nothing", DType::kFloat32, {0}}};
  auto schema = std::make_shared<client::LoaderSchema>();
  schema->graph = {true, {{"user", 9, features}, {"item", 9}}, {{"buys", 0, 1, 9, features}}};
  schema->batch.negatives = input.below(4);
  schema->batch.walk_length = input.below(3);
  if (input.flag()) schema->batch.time_dtype = DType::kFloat64;
  return schema;
}

// Tensors may share bytes, so these batches have just one run of them.
std::string make_batch(const std::vector<TensorKey>& keys) {
  constexpr uint64_t kRows = 6;
  std::string bytes = noise(0, 2 * kCacheLine);
  for (const TensorKey key : keys) {
    const uint64_t row_bytes = key.feature == 2                         ? 0
                               : key.role == TensorRole::kNegativeValid ? 1
                                                                        : 8;
    const TensorEntry entry{key, kCacheLine, kRows, row_bytes};
    bytes.append(reinterpret_cast<const char*>(&entry), sizeof(entry));
  }
  const BatchHeader header{
      .size = bytes.size(), .table_offset = 2 * kCacheLine, .tensor_count = keys.size()};
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes;
}

void check_tensors(const client::BatchView& batch) {
  const std::vector<TensorKey> keys = batch.keys();
  expect(std::ranges::adjacent_find(keys, std::greater_equal()) == keys.end(), "the keys rise");
  const BatchReader reader(batch.bytes());
  for (const TensorEntry& entry : reader.table()) {
    const Array array = batch.tensor(entry.key);
    expect(std::ranges::min(array.shape) >= 0, "no extent is negative");
    expect(std::ranges::equal(array.bytes(),
                              batch.bytes().subspan(entry.offset, entry.rows * entry.row_bytes)),
           "a tensor has all its bytes and no others");
  }
}

}  // namespace

std::vector<std::string> make_seeds() {
  const std::string choices = "\3\1\1\1";
  std::vector<std::string> seeds{choices + make_batch({{TensorRole::kFeature, 0, 0, 2}})};
  std::vector<TensorKey> keys;
  for (uint32_t role = 0; role <= static_cast<uint32_t>(TensorRole::kNegativeNodes); ++role) {
    seeds.push_back(choices + make_batch({keys.emplace_back(static_cast<TensorRole>(role))}));
  }
  seeds.push_back(choices + make_batch(keys));
  return seeds;
}

void run(Input input) {
  const auto schema = choose_schema(input);
  const bool in_ring = input.flag();
  const bool mend_size = input.flag();
  const std::string_view bytes = input.rest();
  const client::BatchMemory memory = std::make_shared<client::BufferPool>()->take(bytes.size());
  std::ranges::copy(std::as_bytes(std::span(bytes)), memory.bytes.begin());
  // Or every change of length would stop at the header.
  if (mend_size && bytes.size() >= sizeof(BatchHeader))
    reinterpret_cast<BatchHeader*>(memory.bytes.data())->size = bytes.size();
  try {
    check_tensors({schema, {memory.bytes, memory.owner, in_ring}});
  } catch (const Error& error) {
    expect(error.code() == ErrorCode::kDamagedData, "a bad batch is called damaged", error.what());
  }
}

}  // namespace graphfeed::fuzz
