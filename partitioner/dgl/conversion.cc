#include "graphfeed/partitioner/dgl/conversion.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partitioner/dgl/dgl_input.h"

namespace graphfeed::dgl {
namespace {

// Covers sizes and times, since reading the files would take about as long as converting them.
// Paths and inodes are left out, because they differ between hosts that share the folder.
std::string fingerprint(const PartConfig& config) {
  std::string text = read_file(config.path);
  for (const std::string& path : config.files()) {
    struct stat status{};
    text += stat(path.c_str(), &status) != 0
                ? "none\n"
                : std::format("{} {} {}\n", status.st_size, status.st_mtim.tv_sec,
                              status.st_mtim.tv_nsec);
  }
  return checksum_of(text);
}

std::string stamp_ending(const Manifest& manifest) {
  return std::format("\npartitioning {}\n", manifest.partitioning_id);
}

// Includes the partitioning's ID, so that a folder that was replaced does not pass as current.
std::string stamp_text(const std::string& sources, const Manifest& manifest) {
  return "sources " + sources + stamp_ending(manifest);
}

// True if the stamp does not describe the folder, as when features were added after the conversion.
bool holds_other_work(const std::string& folder, const std::string& stamp) {
  try {
    return !stamp.ends_with(stamp_ending(read_manifest(folder)));
  } catch (const Error&) {
    return false;
  }
}

UniqueFd open_stamp(const std::filesystem::path& path) {
  std::error_code shows_on_opening;
  std::filesystem::create_directories(path.parent_path(), shows_on_opening);
  UniqueFd stamp(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (stamp) return stamp;
  const std::string cause = std::generic_category().message(errno);
  fail(ErrorCode::kOperatingSystem, "cannot write {}: {}; name a folder elsewhere with --import-to",
       quote(path.string()), cause);
}

}  // namespace

Conversion::Conversion(std::string config_path, std::string folder)
    : config_path_(std::move(config_path)),
      folder_(std::move(folder)),
      stamp_path_(folder_ + ".stamp") {}

bool Conversion::is_current() const {
  const std::string sources = fingerprint(read_part_config(config_path_));
  try {
    return read_file(stamp_path_) == stamp_text(sources, read_manifest(folder_));
  } catch (const Error&) {
    return false;
  }
}

void Conversion::update(const WorkspaceOptions& options) const {
  if (is_current()) return;
  Workspace workspace(folder_, options);
  const UniqueFd stamp = open_stamp(stamp_path_);
  if (flock(stamp.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK)
      workspace.note("waiting for another process to write " + quote(folder_));
    if (TEMP_FAILURE_RETRY(flock(stamp.get(), LOCK_EX)) != 0)
      fail_errno("cannot lock {}", quote(stamp_path_));
  }
  // On NFS, opening a folder refreshes this host's cache of it.
  const std::string above = std::filesystem::path(folder_).parent_path();
  const UniqueFd refreshed(open(above.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (is_current()) return;
  if (holds_other_work(folder_, read_file(stamp_path_))) {
    refuse(
        "will not replace {}, which is not an unchanged conversion of {}; name that folder in "
        "place of the JSON, or delete it, or name another with --import-to",
        quote(folder_), quote(config_path_));
  }

  workspace.note(std::format("converting {} to {}", quote(config_path_), quote(folder_)));
  const PartConfig config = read_part_config(config_path_);
  // Taken first, so that a file that changes from here on makes the result stale.
  const std::string sources = fingerprint(config);
  const std::string text =
      stamp_text(sources, import_graph(config, folder_, {}, workspace).manifest);
  if (ftruncate(stamp.get(), 0) != 0) fail_errno("cannot write {}", quote(stamp_path_));
  write_all(stamp, std::as_bytes(std::span(text)), stamp_path_);
}

}  // namespace graphfeed::dgl
