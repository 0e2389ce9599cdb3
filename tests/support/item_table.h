#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <tuple>

#include "graphfeed/tables/table_store.h"
#include "support/temporary_path.h"

namespace graphfeed::tables {

// For tests of a table with a row for each item of versions_v2. All the floats of a row are always
// given one value, so a row that has two was read halfway through a change.
class ItemTableTest : public testing::Test {
 protected:
  static constexpr uint64_t kItems = 24;  // In version 1. The last has one more.
  static constexpr uint64_t kWidth = 1000;

  ItemTableTest() {
    std::filesystem::create_directory(folder.path());
    std::iota(items.begin(), items.end(), 0);
    table.set_job("job");
    table.set_node_type("item");
    table.set_name("emb");
    table.set_dtype("float32");
    table.add_row_shape(kWidth);
    sgd.set_lr(1);
    sgd.mutable_sgd();
    // Protobuf builds this on first use, under a lock that ThreadSanitizer cannot see.
    std::ignore = v1::UpdateRule::descriptor();
  }

  // The same row for every item.
  static HeldRows rows_with(float value) {
    const auto row = std::make_shared<std::vector<float>>(kWidth, value);
    return {std::vector(kItems, std::as_bytes(std::span(*row)).data()), row};
  }

  // Each row's value, of the rows that `read` gives.
  static std::vector<float> values_from(const std::function<void(std::byte*)>& read) {
    std::vector<float> floats(kItems * kWidth);
    read(reinterpret_cast<std::byte*>(floats.data()));
    std::vector<float> values;
    for (uint64_t item = 0; item < kItems; ++item) {
      const std::span row = std::span(floats).subspan(item * kWidth, kWidth);
      EXPECT_EQ(std::ranges::count(row, row[0]), kWidth) << "the row of item " << item;
      values.push_back(row[0]);
    }
    return values;
  }

  static std::vector<float> all(float value) { return std::vector(kItems, value); }

  static Book open_version(uint64_t version) {
    return std::make_shared<PartitionBook>(FIXTURES "/versions_v2", std::nullopt, version);
  }

  const TemporaryPath folder;
  const Book book = open_version(1);
  MemoryBudget budget{{64 * kMiB, 0}};
  const RowStorage storage{folder.path(), &budget};
  std::vector<NodeIndex> items = std::vector<NodeIndex>(kItems);
  v1::Table table;
  v1::UpdateRule sgd;
};

}  // namespace graphfeed::tables
