#include "graphfeed/tables/ledger.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "graphfeed/common/text.h"
#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/proto/table_control.pb.h"

namespace graphfeed::tables {
namespace {

constexpr const char* kWhat = "the ledger of tables";

// Checks the file's type and owner before locking it, since all users may be able to write the
// folder.
bool take_over(const UniqueFd& file) {
  struct stat status{};
  return file && fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
         status.st_uid == geteuid() && flock(file.get(), LOCK_EX | LOCK_NB) == 0;
}

std::string entry_for(const v1::TableInfo& info) {
  v1::LedgerEntry entry;
  *entry.mutable_info() = info;
  const auto length = static_cast<uint32_t>(entry.ByteSizeLong());
  return rpc::pack(std::span(&length, 1)) + entry.SerializeAsString();
}

}  // namespace

Ledger::Ledger(UniqueFd file) : file_(std::move(file)) { read(); }

Ledger::Ledger(std::string folder, const std::string& identity)
    : folder_(std::move(folder)), prefix_("graphfeed-ledger-" + identity + "-") {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, ignored)) {
    if (!entry.path().filename().string().starts_with(prefix_)) continue;
    UniqueFd file(open(entry.path().c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    if (!take_over(file)) continue;
    path_ = entry.path();
    file_ = std::move(file);
    read();
    return;
  }
}

// An entry that was cut short by a kill is ignored.
void Ledger::read() {
  std::string log(size_of_file(file_), '\0');
  read_at(file_, 0, std::as_writable_bytes(std::span(log)), kWhat);
  for (uint32_t length = 0; log.size() - size_ >= sizeof(length);
       size_ += sizeof(length) + length) {
    std::memcpy(&length, log.data() + size_, sizeof(length));
    const std::string bytes = log.substr(size_ + sizeof(length), length);
    v1::LedgerEntry entry;
    if (length == 0 || bytes.size() < length || !entry.ParseFromString(bytes)) break;
    tables_[key_of(entry.info().table())] = entry.info();
    if (entry.dropped()) tables_.erase(key_of(entry.info().table()));
  }
}

void Ledger::create_file() {
  path_ = folder_ + "/" + prefix_ + random_hex();
  file_ = UniqueFd(open(path_.c_str(), O_RDWR | O_CLOEXEC | O_CREAT | O_EXCL, 0600));
  if (!file_) fail_errno("cannot create {} in {}", kWhat, quote(folder_));
  flock(file_.get(), LOCK_EX);
  flush_folder(folder_);
}

void Ledger::write_from(uint64_t offset, const std::string& entries) {
  const auto start = static_cast<off_t>(offset);
  if (lseek(file_.get(), start, SEEK_SET) != start) fail_errno("cannot write {}", kWhat);
  // A length of zero ends the log, even if the process is killed before the file is truncated.
  const std::string ended = entries + std::string(sizeof(uint32_t), '\0');
  write_all(file_, std::as_bytes(std::span(ended)), kWhat);
  size_ = offset + entries.size();
  if (ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) fail_errno("cannot write {}", kWhat);
  if (!path_.empty()) fdatasync(file_.get());
}

void Ledger::record(const v1::TableInfo& info) {
  if (!file_) create_file();
  write_from(size_, entry_for(info));
  tables_[key_of(info.table())] = info;
}

// Rewrites the log without the table, so that a drop works even on a full disk.
void Ledger::erase(const v1::Table& table) {
  const auto listed = tables_.find(key_of(table));
  if (listed == tables_.end()) return;
  std::string entries;
  for (const auto& [key, info] : tables_) {
    if (key != listed->first) entries += entry_for(info);
  }
  write_from(0, entries);
  tables_.erase(listed);
  if (tables_.empty() && !path_.empty() && unlink(path_.c_str()) == 0) file_ = {};
}

}  // namespace graphfeed::tables
