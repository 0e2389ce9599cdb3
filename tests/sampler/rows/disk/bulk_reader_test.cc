#include "graphfeed/sampler/rows/disk/bulk_reader.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <vector>

#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

class BulkReads : public testing::TestWithParam<const char*> {
 protected:
  BulkReads() {
    setenv("GRAPHFEED_DISK_READS", GetParam(), 1);
    reader = BulkReader::create();
    unsetenv("GRAPHFEED_DISK_READS");
    write_all(file.descriptor, std::vector<std::byte>(10'000, std::byte{7}), file.path);
  }

  // Among a thousand that succeed.
  Error error_of(const Extent& bad) {
    std::vector<Extent> extents(1000, {&file, 0, 100});
    extents[500] = bad;
    try {
      reader->read(extents, [](size_t extent, const std::byte*) { EXPECT_NE(extent, 500); });
    } catch (const Error& error) {
      return error;
    }
    return {ErrorCode::kInternal, "no error"};
  }

  void expect_a_good_read() {
    std::byte last{};
    const Extent tail{&file, 9'000, 1'000};
    reader->read({&tail, 1}, [&](size_t, const std::byte* bytes) { last = bytes[999]; });
    EXPECT_EQ(last, std::byte{7});
  }

  DirectFile file{"rows.bin", create_unnamed_file(testing::TempDir(), "rows")};
  std::unique_ptr<BulkReader> reader;
};

TEST_P(BulkReads, AShortReadNamesTheFile) {
  const Error error = error_of({&file, 9'000, 1'001});
  EXPECT_EQ(error.code(), ErrorCode::kDamagedData);
  EXPECT_TRUE(std::string(error.what()).starts_with(R"("rows.bin" is damaged)")) << error.what();
  expect_a_good_read();
}

TEST_P(BulkReads, AFailedReadNamesTheFileAndTheCause) {
  const DirectFile folder{"folder.bin", open_folder(testing::TempDir())};
  EXPECT_STREQ(error_of({&folder, 0, 1}).what(),
               R"(cannot read "folder.bin" at byte 0: Is a directory)");
  expect_a_good_read();
}

INSTANTIATE_TEST_SUITE_P(Methods, BulkReads, testing::Values("io_uring", "threads"));

}  // namespace
}  // namespace graphfeed
