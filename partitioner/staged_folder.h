#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// Whether a partition folder may hold this file. `name` is a path within the folder.
bool is_partition_file(const std::string& name);

// Replacing a folder deletes it, so this throws if it holds anything but a partition folder's
// files.
void check_replaceable(const std::filesystem::path& folder);

// The destination, within a partition folder, for staging a new version's files. No folder of this
// name is ever made: merge_into_parent() moves the files.
inline constexpr std::string_view kNewVersion = "new-version";

struct StagedFile {
  std::string name;
  UniqueFd descriptor;
  bool unnamed;
};

// Writes a folder that appears completely or not at all.
//
// Files have no name until commit(), so even SIGKILL leaves nothing. If the file system lacks
// unnamed files, or there are too many to keep open, they wait in a hidden sibling folder. If a
// killed run leaves such a folder, the next run removes it.
class StagedFolder {
 public:
  // Throws if the destination holds anything but a partition folder's files.
  explicit StagedFolder(const std::string& destination);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  ~StagedFolder();

  // `name` is a path within the folder. Once the file is written, hand it to add().
  StagedFile create(const std::string& name);
  void add(StagedFile file);
  // Closes an unfinished file, to free its descriptor until reopen().
  void park(StagedFile file);
  StagedFile reopen(const std::string& name);
  static size_t most_open_files();

  // Flushes the files to disk and moves the folder into place. Blocks while another writer has the
  // destination locked. `check_last` runs under that lock, just before the move.
  void commit(const std::function<void()>& check_last = [] {});
  // Replaces commit(): moves the files into the destination's parent. The file named `last` is
  // moved only after all others are on disk there.
  void merge_into_parent(const std::string& last);

  // A path for another process to write to. Whatever is there at commit() joins the folder.
  std::filesystem::path staging_path(const std::string& name);

  // Maps each file's name to a path at which it can be read before commit().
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
