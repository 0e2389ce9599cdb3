#include "graphfeed/trainer_client/loader/batch_view.h"

#include <array>

#include "support/testing.h"

namespace graphfeed::client {
namespace {

// Reads a batch that has these entries, as a loader with three negatives and no times would.
void read_batch(const std::vector<TensorEntry>& table) {
  struct alignas(64) {
    BatchHeader header;
    std::array<TensorEntry, 8> table;
  } batch{
      {.size = sizeof(batch), .table_offset = sizeof(BatchHeader), .tensor_count = table.size()}};
  std::ranges::copy(table, batch.table.begin());
  const Schema graph{true, {{"user", 1, {{"nothing", DType::kInt64, {0}}}}}, {{"follows"}}};
  const BatchView view(std::make_shared<LoaderSchema>(graph, BatchSchema{.negatives = 3}),
                       {std::as_writable_bytes(std::span(&batch, 1))});
  for (const TensorKey key : view.keys()) view.tensor(key);
}

testing::AssertionResult is_refused(const std::vector<TensorEntry>& table,
                                    const std::string& text) {
  return fails_with(ErrorCode::kDamagedData, text, [&] { read_batch(table); });
}

using enum TensorRole;

TEST(BatchView, RefusesTensorsThatTheLoaderCannotHave) {
  read_batch({{{kFeature}, 0, 1, 0}});
  EXPECT_TRUE(is_refused({{{kFeature, 1}, 0, 1, 0}}, "a feature that the graph does not"));
  EXPECT_TRUE(is_refused({{{kEdgeFeature}, 0, 1, 0}}, "a feature that the graph does not"));
  EXPECT_TRUE(is_refused({{{kSeedTimes}, 0, 1, 8}}, "it has times"));
}

TEST(BatchView, RefusesLengthsThatMakeNoShape) {
  read_batch({{{kEdgeIndex}, 0, 4, 8}, {{kNegativePairs}, 0, 6, 8}});
  EXPECT_TRUE(is_refused({{{kEdgeIndex}, 0, 3, 8}}, "does not fit its shape"));
  EXPECT_TRUE(is_refused({{{kNegativePairs}, 0, 4, 8}}, "does not fit its shape"));
  EXPECT_TRUE(is_refused({{{kFeature}, 0, uint64_t{1} << 63, 0}}, "out of bounds"));
}

TEST(BatchView, RefusesATensorThatIsListedTwice) {
  EXPECT_TRUE(is_refused({{{kSeeds}, 0, 1, 8}, {{kSeeds}, 0, 2, 8}}, "out of order"));
}

}  // namespace
}  // namespace graphfeed::client
