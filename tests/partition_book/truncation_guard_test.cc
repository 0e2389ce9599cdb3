#include "graphfeed/partition_book/truncation_guard.h"

#include <filesystem>

#include "support/testing.h"

namespace graphfeed {
namespace {

constexpr const char* kFile = "nodes1.ids.bin";

// The file's first value is 100 while it is whole.
int cut_short_and_read(const PartitionBook& book) {
  std::filesystem::resize_file(book.folder() + "/" + kFile, 0);
  const volatile std::byte* first = book.arrays().all().at("nodes1.ids").data();
  return static_cast<int>(*first);
}

testing::AssertionResult reports_the_cut(const TruncationGuard& guard) {
  return fails_with(ErrorCode::kDamagedData, std::string(kFile) + "\" is damaged: it was cut short",
                    [&] { guard.check(); });
}

class TwoGuardedBooks : public testing::Test {
 protected:
  ShopFolder outer_folder;
  ShopFolder inner_folder;
  PartitionBook outer_book{outer_folder.path()};
  PartitionBook inner_book{inner_folder.path()};
  TruncationGuard outer{outer_book};
  std::optional<TruncationGuard> inner{inner_book};
};

TEST_F(TwoGuardedBooks, TheInnerGuardAloneReportsItsBook) {
  EXPECT_EQ(cut_short_and_read(inner_book), 0);
  EXPECT_TRUE(reports_the_cut(*inner));
  EXPECT_NO_THROW(outer.check());
}

TEST_F(TwoGuardedBooks, TheOuterGuardWorksWhileTheInnerLives) {
  EXPECT_EQ(cut_short_and_read(outer_book), 0);
  EXPECT_TRUE(reports_the_cut(outer));
  EXPECT_NO_THROW(inner->check());
}

TEST_F(TwoGuardedBooks, TheOuterGuardWorksAfterTheInnerEnds) {
  inner.reset();
  EXPECT_EQ(cut_short_and_read(outer_book), 0);
  EXPECT_TRUE(reports_the_cut(outer));
}

}  // namespace
}  // namespace graphfeed
