#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// Replacing a folder deletes it, so this refuses one with anything but a partition folder's files.
void check_replaceable(const std::filesystem::path& folder);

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
  // Takes over a file of the folder that is being replaced.
  void keep(const std::string& name) { kept_.push_back(name); }

  // Flushes the files to disk and moves the folder into place. `check_last` comes just
  // before that, while no other writer can replace the folder.
  void commit(const std::function<void()>& check_last = [] {});

  const std::filesystem::path& destination() const { return destination_; }

 private:
  std::string staging_prefix() const;
  void remove_abandoned_stagings() const;
  std::filesystem::path staging_path(const std::string& name);
  void close_files();
  void link_kept_files();
  void move_into_place();

  std::filesystem::path destination_;
  std::filesystem::path staging_;  // Empty until needed.
  UniqueFd staging_lock_;
  std::vector<StagedFile> files_;
  std::vector<std::string> kept_;
};

}  // namespace graphfeed
