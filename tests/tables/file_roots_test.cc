#include "graphfeed/tables/file_roots.h"

#include <filesystem>
#include <fstream>

#include "support/testing.h"

namespace graphfeed::tables {
namespace {

class FileRootsTest : public testing::Test {
 protected:
  FileRootsTest() {
    std::filesystem::create_directory(root + "/inner");
    std::filesystem::create_directory(outside);
  }

  static void link(const std::string& name, const std::string& target) {
    std::filesystem::create_symlink(target, name);
  }

  bool allows(const std::string& path) const {
    return !fails_with(ErrorCode::kInvalidArgument, "leads outside the server's --file-root",
                       [&] { roots.check(path); });
  }

  const TemporaryPath folder;
  const std::string root = folder.path() + "/root";
  const std::string outside = folder.path() + "/outside";
  FileRoots roots{{root}};
};

TEST_F(FileRootsTest, WithoutAnyEveryPathIsAllowed) {
  roots = FileRoots();
  EXPECT_TRUE(allows(outside + "/missing/../file"));
  EXPECT_TRUE(allows("s3://bucket/key"));
}

TEST_F(FileRootsTest, ARootAndAllWithinItAreAllowedWhetherOrNotTheyExist) {
  for (const char* rest : {"", "/", "/inner", "//inner/./", "/new/deeper/file", "/..data"})
    EXPECT_TRUE(allows(root + rest)) << rest;
  EXPECT_FALSE(std::filesystem::exists(root + "/new"));
}

TEST_F(FileRootsTest, ItsParentAndNamesThatOnlyBeginLikeItAreRefused) {
  std::filesystem::create_directory(root + "-other");
  for (const std::string& path :
       {folder.path(), outside, root + "-other", root + "-other/file", root + "2", std::string()})
    EXPECT_FALSE(allows(path)) << path;
}

TEST_F(FileRootsTest, TwoDotsAreFollowedOnlyOutOfFoldersThatExist) {
  std::ofstream(root + "/file") << "text";
  EXPECT_TRUE(allows(root + "/inner/../new"));
  EXPECT_TRUE(allows(outside + "/../root/new"));
  EXPECT_FALSE(allows(root + "/.."));
  EXPECT_FALSE(allows(root + "/inner/../../outside"));
  EXPECT_FALSE(allows(root + "/missing/../new"));
  EXPECT_FALSE(allows(root + "/file/../new"));
  EXPECT_FALSE(allows(outside + "/missing/../../root/new"));
}

TEST_F(FileRootsTest, ALinkCountsAsWhereItLeads) {
  link(root + "/out", "../outside");
  link(root + "/chain", "out");
  link(root + "/in", "inner");
  link(outside + "/in", root + "/inner");
  EXPECT_FALSE(allows(root + "/out"));
  EXPECT_FALSE(allows(root + "/chain/new/file"));
  EXPECT_FALSE(allows(root + "/out/../new"));
  EXPECT_TRUE(allows(root + "/in/new"));
  EXPECT_TRUE(allows(outside + "/in/../new"));
}

TEST_F(FileRootsTest, ABrokenOrCircularLinkIsRefused) {
  link(root + "/out", outside + "/missing");
  link(root + "/in", root + "/missing");
  link(root + "/loop", "loop");
  for (const char* rest : {"/out", "/out/file", "/in", "/loop", "/loop/file"})
    EXPECT_FALSE(allows(root + rest)) << rest;
}

TEST_F(FileRootsTest, APathWithAZeroByteIsRefused) {
  EXPECT_FALSE(allows(root + "/new" + '\0' + "/file"));
}

TEST_F(FileRootsTest, ARootMayBeALinkOrRelativeOrYetToBeMade) {
  link(folder.path() + "/alias", root);
  roots = FileRoots({folder.path() + "/alias/", std::filesystem::relative(outside) / "made/here"});
  EXPECT_TRUE(allows(root + "/new"));
  EXPECT_TRUE(std::filesystem::is_directory(outside + "/made/here"));
  EXPECT_TRUE(allows(outside + "/made/here/new"));
  EXPECT_FALSE(allows(outside + "/made/new"));
}

// No URL is opened.
TEST_F(FileRootsTest, AUrlMustBePlainAndHaveARootsWholeNames) {
  roots = FileRoots({"s3://bucket/saves", "gs://whole"});
  for (const char* url : {"s3://bucket/saves", "s3://bucket/saves/a/b..c", "gs://whole/a"})
    EXPECT_TRUE(allows(url)) << url;
  for (const char* url :
       {"s3://bucket", "s3://bucket/saves-other", "gs://bucket/saves", "gs://whole-other/a",
        "s3://bucket/saves/../a", "s3://bucket/saves/%2e%2e/a", "s3://bucket/saves/a?region=b",
        "s3://bucket/saves/a#b", "s3://bucket/saves/..\\a", "/bucket/saves"})
    EXPECT_FALSE(allows(url)) << url;
}

TEST_F(FileRootsTest, ARootThatCannotBeOneIsRefused) {
  const auto made_with = [](const char* given) { return [=] { FileRoots({given}); }; };
  const std::string under_a_file = root + "/file/new";
  std::ofstream(root + "/file") << "text";
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "--file-root is empty", made_with("")));
  EXPECT_TRUE(fails_with(ErrorCode::kInvalidArgument, "a URL without a query",
                         made_with("s3://bucket/saves?region=b")));
  EXPECT_TRUE(fails_with(ErrorCode::kOperatingSystem, "--file-root: cannot create",
                         made_with(under_a_file.c_str())));
}

}  // namespace
}  // namespace graphfeed::tables
