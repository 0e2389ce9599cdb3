#include "graphfeed/partitioner/staged_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <regex>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partition_book/names.h"

namespace graphfeed {

namespace fs = std::filesystem;

bool is_partition_file(const std::string& name) {
  static const std::regex kPartition(R"(part\d+)");
  return name == file_names::kManifest || name == file_names::kWriterLock ||
         name.starts_with(std::format(".{}.graphfeed-staging-", kNewVersion)) ||
         std::regex_match(name, kPartition) || file_names::version_of(name);
}

size_t StagedFolder::most_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<size_t>(limit.rlim_cur / 4, 1024);
}

void check_replaceable(const fs::path& folder) {
  if (!fs::exists(folder)) return;
  if (!fs::is_directory(folder)) refuse("{} exists and is not a folder", quote(folder.string()));
  const bool has_manifest =
      fs::exists(folder / file_names::kManifest) &&
      read_file(folder / file_names::kManifest).find(kFormatName) != std::string::npos;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    const std::string name = entry.path().lexically_relative(folder);
    if (has_manifest && is_partition_file(name)) continue;
    refuse("will not replace {}: it holds {}, which is not part of a partition folder",
           quote(folder.string()), quote(name));
  }
}

StagedFolder::StagedFolder(const std::string& destination) {
  if (destination.empty()) refuse("the output folder has an empty name");
  destination_ = fs::weakly_canonical(fs::absolute(on_disk(destination)));
  if (!destination_.has_filename()) destination_ = destination_.parent_path();
  check_replaceable(destination_);
  fs::create_directories(destination_.parent_path());
  if (access(destination_.parent_path().c_str(), W_OK) != 0) {
    fail_errno("cannot write to {}", quote(destination_.parent_path().string()));
  }
  remove_abandoned_stagings();
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  if (!staging_.empty()) fs::remove_all(staging_, ignored);
}

std::string StagedFolder::staging_prefix() const {
  return "." + destination_.filename().string().substr(0, 200) + ".graphfeed-staging-";
}

void StagedFolder::remove_abandoned_stagings() const {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(destination_.parent_path(), ignored)) {
    if (!entry.path().filename().string().starts_with(staging_prefix())) continue;
    const UniqueFd folder = open_folder(entry.path());
    if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry.path(), ignored);
  }
}

fs::path StagedFolder::staging_path(const std::string& name) {
  if (staging_.empty()) {
    staging_ = destination_.parent_path() / (staging_prefix() + random_hex());
    fs::create_directory(staging_);
    staging_lock_ = open_folder(staging_);
    flock(staging_lock_.get(), LOCK_EX | LOCK_NB);
  }
  fs::path path = staging_ / name;
  fs::create_directory(path.parent_path());
  return path;
}

StagedFile StagedFolder::create(const std::string& name) {
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  UniqueFd file(open(destination_.parent_path().c_str(), kFlags | O_TMPFILE, 0666));
  const bool unnamed = static_cast<bool>(file);
  if (!unnamed) file = UniqueFd(open(staging_path(name).c_str(), kFlags | O_CREAT | O_EXCL, 0666));
  if (!file) fail_errno("cannot create {}", quote(path_of(name)));
  return {name, std::move(file), unnamed};
}

std::string StagedFolder::path_of(const std::string& name) const {
  return (destination_.filename() == kNewVersion ? destination_.parent_path() : destination_) /
         name;
}

std::map<std::string, std::string> StagedFolder::paths_by_name() const {
  std::map<std::string, std::string> paths;
  for (const StagedFile& file : files_)
    paths[file.name] = "/proc/self/fd/" + std::to_string(file.descriptor.get());
  if (staging_.empty()) return paths;
  for (const auto& entry : fs::recursive_directory_iterator(staging_)) {
    if (entry.is_regular_file()) paths[entry.path().lexically_relative(staging_)] = entry.path();
  }
  return paths;
}

void StagedFolder::park(StagedFile file) { give_name(file); }

StagedFile StagedFolder::reopen(const std::string& name) {
  UniqueFd file(open(staging_path(name).c_str(), O_WRONLY | O_CLOEXEC));
  if (!file) fail_errno("cannot write {}", quote(path_of(name)));
  return {name, std::move(file), false};
}

void StagedFolder::add(StagedFile file) {
  files_.push_back(std::move(file));
  if (files_.size() >= most_open_files()) close_files();
}

void StagedFolder::give_name(const StagedFile& file) {
  const std::string link = "/proc/self/fd/" + std::to_string(file.descriptor.get());
  if (file.unnamed && linkat(AT_FDCWD, link.c_str(), AT_FDCWD, staging_path(file.name).c_str(),
                             AT_SYMLINK_FOLLOW) != 0) {
    fail_errno("cannot write {}", quote(path_of(file.name)));
  }
}

void StagedFolder::close_files() {
  // All the slow flushing comes first, while the files still have no names to leave behind.
  for (const StagedFile& file : files_) {
    if (fdatasync(file.descriptor.get()) != 0)
      fail_errno("cannot write {}", quote(path_of(file.name)));
  }
  for (const StagedFile& file : files_) give_name(file);
  files_.clear();
}

// Afterwards the old folder, if there was one, is at staging_, where the destructor removes it.
void StagedFolder::move_into_place() {
  if (!fs::exists(destination_)) return fs::rename(staging_, destination_);
  if (renameat2(AT_FDCWD, staging_.c_str(), AT_FDCWD, destination_.c_str(), RENAME_EXCHANGE) == 0) {
    return;
  }
  if (errno != EINVAL && errno != ENOSYS)
    fail_errno("cannot replace {}", quote(destination_.string()));

  // Network file systems lack RENAME_EXCHANGE. A kill between the two renames leaves the old folder
  // intact, under a name that no cleanup removes.
  const fs::path aside = destination_.string() + ".replaced-" + random_hex();
  fs::rename(destination_, aside);
  try {
    fs::rename(staging_, destination_);
  } catch (const fs::filesystem_error&) {
    fs::rename(aside, destination_);
    throw;
  }
  staging_ = aside;
}

void StagedFolder::commit(const std::function<void()>& check_last) {
  close_files();
  for (const auto& entry : fs::directory_iterator(staging_)) {
    if (entry.is_directory()) flush_folder(entry.path());
  }
  flush_folder(staging_);
  const UniqueFd replaced = open_folder(destination_);
  flock(replaced.get(), LOCK_EX);
  check_replaceable(destination_);
  check_last();
  move_into_place();
  flush_folder(destination_.parent_path());
}

void StagedFolder::merge_into_parent(const std::string& last) {
  close_files();
  const fs::path folder = destination_.parent_path();
  std::vector<fs::path> names;
  for (const auto& entry : fs::recursive_directory_iterator(staging_)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(staging_));
  }
  std::set<fs::path> changed{folder};
  for (const fs::path& name : names) {
    if (name == last) continue;
    std::error_code error;
    fs::rename(staging_ / name, folder / name, error);
    // A partition's folder may be a symbolic link to another disk.
    if (error == std::errc::cross_device_link) {
      fs::copy_file(staging_ / name, folder / name, fs::copy_options::overwrite_existing);
      if (fdatasync(open_for_reading(folder / name).get()) == 0) error.clear();
    }
    if (error) throw fs::filesystem_error("cannot write", folder / name, error);
    changed.insert((folder / name).parent_path());
  }
  for (const fs::path& each : changed) flush_folder(each);
  fs::rename(staging_ / last, folder / last);
  flush_folder(folder);
}

}  // namespace graphfeed
