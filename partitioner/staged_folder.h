#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// By its path within the folder.
bool is_partition_file(const std::string& name);

// Replacing a folder deletes it, so this refuses one with anything but a partition folder's files.
void check_replaceable(const std::filesystem::path& folder);

// Within a partition folder, the destination for a new version's files. It is never made.
inline constexpr std::string_view kNewVersion = "new-version";

struct StagedFile {
  std::string name;
  UniqueFd descriptor;
  bool unnamed;
};

// A folder that appears whole or not at all.
//
// Files have no name until commit(), so even SIGKILL leaves nothing. Where the file system cannot
// do that, or there are too many to keep open, they wait in a hidden sibling folder; one that a
// killed run left is removed by the next.
class StagedFolder {
 public:
  // Refuses a destination that holds anything but a partition folder's own files.
  explicit StagedFolder(const std::string& destination);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  ~StagedFolder();

  // `name` is a path within the folder. Once the file is written, hand it to add().
  StagedFile create(const std::string& name);
  void add(StagedFile file);
  // Closes a file that is not finished, until reopen().
  void park(StagedFile file);
  StagedFile reopen(const std::string& name);
  static size_t most_open_files();

  // Flushes the files to disk and moves the folder into place. `check_last` comes just
  // before that, while no other writer can replace the folder.
  void commit(const std::function<void()>& check_last = [] {});
  // In place of that: moves the files into the folder above, and the one named `last` after all
  // others are on disk there.
  void merge_into_parent(const std::string& last);

  // For what other processes write. All that is there by commit() is part of the folder.
  std::filesystem::path staging_path(const std::string& name);

  // Where each file can be read now.
  std::map<std::string, std::string> paths_by_name() const;

  // Where a file will be, for messages.
  std::string path_of(const std::string& name) const;

 private:
  std::string staging_prefix() const;
  void remove_abandoned_stagings() const;
  void close_files();
  void give_name(const StagedFile& file);
  void move_into_place();

  std::filesystem::path destination_;
  std::filesystem::path staging_;  // Empty until needed.
  UniqueFd staging_lock_;
  std::vector<StagedFile> files_;
};

}  // namespace graphfeed
