#include "graphfeed/tables/ledger.h"

#include <fcntl.h>

#include <filesystem>
#include <fstream>

#include "graphfeed/proto/table_control.pb.h"
#include "support/testing.h"

namespace graphfeed::tables {
namespace {

class LedgerFile : public testing::Test {
 protected:
  LedgerFile() {
    std::filesystem::create_directory(folder.path());
    put_log("");
  }

  static v1::TableInfo info_of(const std::string& name, const std::string& checkpoint = "") {
    v1::TableInfo info;
    info.mutable_table()->set_name(name);
    info.set_last_checkpoint(checkpoint);
    return info;
  }

  // As the first release wrote it.
  static std::string entry(const v1::TableInfo& info, bool dropped = false) {
    v1::LedgerEntry message;
    *message.mutable_info() = info;
    message.set_dropped(dropped);
    const std::string bytes = message.SerializeAsString();
    return std::string{static_cast<char>(bytes.size()), 0, 0, 0} + bytes;
  }

  // Such as "a b@/save", for two tables of which one has a checkpoint.
  static std::string listing(const Ledger& ledger) {
    std::string text;
    for (const auto& [key, info] : ledger.tables()) {
      text += (text.empty() ? "" : " ") + info.table().name();
      if (!info.last_checkpoint().empty()) text += "@" + info.last_checkpoint();
    }
    return text;
  }

  void put_log(const std::string& bytes) const {
    std::filesystem::remove(path);
    std::ofstream(path, std::ios::binary) << bytes;
  }

  Ledger reopen(int mode = O_RDWR) const { return Ledger(UniqueFd(open(path.c_str(), mode))); }

  int64_t files_in_folder() const {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  }

  const TemporaryPath folder;
  const TemporaryPath file;
  const std::string& path = file.path();
};

TEST_F(LedgerFile, TheNextServerReadsEachTablesLastRecord) {
  Ledger ledger = reopen();
  ledger.record(info_of("a"));
  ledger.record(info_of("b"));
  ledger.record(info_of("a", "/save"));
  EXPECT_EQ(listing(ledger), "a@/save b");
  EXPECT_EQ(listing(reopen()), "a@/save b");
}

TEST_F(LedgerFile, ADropRewritesTheLogWithOneEntryForEachTableThatIsLeft) {
  Ledger ledger = reopen();
  for (const auto& info : {info_of("a"), info_of("b"), info_of("c"), info_of("b", "/save")})
    ledger.record(info);
  const std::string before = read_file(path);
  ledger.erase(info_of("unknown").table());
  EXPECT_EQ(read_file(path), before);
  ledger.erase(info_of("a").table());
  EXPECT_EQ(read_file(path), entry(info_of("b", "/save")) + entry(info_of("c")));
  ledger.record(info_of("d"));
  EXPECT_EQ(listing(reopen()), "b@/save c d");
}

TEST_F(LedgerFile, ALogOfTheFirstReleaseIsReadWithItsDrops) {
  put_log(entry(info_of("a")) + entry(info_of("b")) + entry(info_of("c")) +
          entry(info_of("a"), true) + entry(info_of("b"), true) + entry(info_of("b", "/save")));
  Ledger ledger = reopen();
  EXPECT_EQ(listing(ledger), "b@/save c");
  ledger.erase(info_of("c").table());
  EXPECT_EQ(read_file(path), entry(info_of("b", "/save")));
}

TEST_F(LedgerFile, AnEntryTornAtAnyByteIsIgnoredAndThenWrittenOver) {
  const std::string torn = entry(info_of("torn", "/a/long/path/to/a/save"));
  for (size_t size = 1; size < torn.size(); ++size) {
    put_log(entry(info_of("a")) + torn.substr(0, size));
    Ledger ledger = reopen();
    EXPECT_EQ(listing(ledger), "a") << size;
    ledger.record(info_of("b"));
    EXPECT_EQ(read_file(path), entry(info_of("a")) + entry(info_of("b"))) << size;
  }
}

TEST_F(LedgerFile, TheLogEndsAtALengthOfZeroOrAtWhatIsNoEntry) {
  for (const std::string& end : {std::string(4, '\0'), std::string("\1\0\0\0\xff", 5)}) {
    put_log(entry(info_of("a")) + end + entry(info_of("stale")));
    EXPECT_EQ(listing(reopen()), "a");
  }
}

TEST_F(LedgerFile, AChangeThatCannotBeWrittenIsNotMade) {
  put_log(entry(info_of("a")));
  Ledger ledger = reopen(O_RDONLY);
  EXPECT_THROW(ledger.record(info_of("b")), Error);
  EXPECT_THROW(ledger.erase(info_of("a").table()), Error);
  EXPECT_EQ(listing(ledger), "a");
}

TEST_F(LedgerFile, InAFolderItExistsOnlyWhileItListsATable) {
  Ledger ledger(folder.path(), "server");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(files_in_folder(), 0);
    ledger.record(info_of("a"));
    EXPECT_EQ(files_in_folder(), 1);
    ledger.erase(info_of("a").table());
  }
}

TEST_F(LedgerFile, ItIsTakenOverByOneServerOfItsIdentityOnceItsOwnHasEnded) {
  std::optional<Ledger> first(std::in_place, folder.path(), "server");
  first->record(info_of("a"));
  EXPECT_EQ(listing(Ledger(folder.path(), "server")), "");
  first.reset();
  EXPECT_EQ(listing(Ledger(folder.path(), "other")), "");
  const Ledger heir(folder.path(), "server");
  EXPECT_EQ(listing(heir), "a");
  EXPECT_EQ(listing(Ledger(folder.path(), "server")), "");
}

}  // namespace
}  // namespace graphfeed::tables
