#include "graphfeed/partitioner/append/prune.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/partitioner/append/writer_lock.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;

// The version's partitions whose manifests are in this copy of the folder.
std::vector<uint32_t> partitions_of(const fs::path& folder, const Manifest& manifest) {
  std::vector<uint32_t> parts = present_partitions(folder, manifest.partition_count);
  std::erase_if(parts, [&](uint32_t part) {
    return !fs::exists(folder / file_names::partition_manifest(part, manifest.version()));
  });
  return parts;
}

// Skips the earlier manifests that remain if a folder is copied over that of another partitioning.
std::vector<uint64_t> list_own_versions(const std::string& folder) {
  const Manifest newest = read_manifest(folder);
  std::vector<uint64_t> versions = list_versions(folder);
  std::erase_if(versions, [&](uint64_t version) {
    return version < newest.version() &&
           partitioning_in(read_manifest_file(folder + "/" + file_names::earlier_manifest(version))
                               .partitioning_id) != partitioning_in(newest.partitioning_id);
  });
  return versions;
}

// The version's files by path, with their sizes. Manifests count as empty.
std::map<std::string, uint64_t> files_of(const fs::path& folder, const Manifest& manifest) {
  std::map<std::string, uint64_t> files = manifest.contents.files;
  files[file_names::earlier_manifest(manifest.version())] = 0;
  for (const uint32_t part : partitions_of(folder, manifest)) {
    files[file_names::partition_manifest(part, manifest.version())] = 0;
    files.merge(read_partition_manifest(folder, manifest, part).contents.files);
  }
  return files;
}

// While the returned locks are open, no process can open the version. Empty if it is in use.
std::optional<std::vector<UniqueFd>> lock_readers_out(const fs::path& folder,
                                                      const Manifest& manifest) {
  raise_descriptor_limit();
  std::vector<UniqueFd> locks;
  for (const uint32_t part : partitions_of(folder, manifest)) {
    const fs::path path = folder / file_names::partition_manifest(part, manifest.version());
    // Network file systems lock only what is open for writing.
    UniqueFd file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!file) file = open_for_reading(path);
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::nullopt;
    locks.push_back(std::move(file));
  }
  return locks;
}

// Removes those of Graphfeed's files for which is_unwanted(path, version). Returns the bytes freed.
uint64_t remove_files(const fs::path& folder, uint32_t partition_count, auto is_unwanted) {
  std::vector<std::string> prefixes{""};
  for (const uint32_t part : present_partitions(folder, partition_count))
    prefixes.push_back(file_names::partition(part) + "/");
  uint64_t bytes = 0;
  for (const std::string& prefix : prefixes) {
    for (const auto& entry : fs::directory_iterator(folder / prefix)) {
      const std::string path = prefix + entry.path().filename().string();
      const std::optional<uint64_t> version = file_names::version_of(path);
      if (!version || !is_unwanted(path, *version)) continue;
      bytes += entry.file_size();
      fs::remove(entry.path());
    }
  }
  return bytes;
}

}  // namespace

std::vector<VersionInfo> describe_versions(const std::string& folder) {
  const std::vector<uint64_t> versions = list_own_versions(folder);
  std::vector<VersionInfo> all(versions.size());
  std::map<std::string, uint64_t> needed_later;
  for (size_t i = versions.size(); i-- > 0;) {
    const Manifest manifest = read_manifest(folder, versions[i]);
    const std::vector<uint32_t> parts = partitions_of(folder, manifest);
    const fs::path dated = parts.empty() ? file_names::kManifest
                                         : file_names::partition_manifest(parts[0], versions[i]);
    VersionInfo& info =
        all[i] = {.version = versions[i],
                  .graph_id = manifest.graph_id,
                  .nodes = manifest.schema.node_count(),
                  .edges = manifest.schema.edge_count(),
                  .written = std::chrono::floor<std::chrono::seconds>(
                      std::chrono::file_clock::to_sys(fs::last_write_time(folder / dated))),
                  .in_use = !lock_readers_out(folder, manifest)};
    for (const auto& [path, bytes] : files_of(folder, manifest)) {
      info.bytes += bytes;
      if (needed_later.emplace(path, bytes).second) info.own_bytes += bytes;
    }
  }
  return all;
}

// A version is gone once its manifest is. If a kill leaves its other files, a later run removes
// them.
Pruning prune_versions(const std::string& folder, int64_t keep, Workspace& workspace) {
  if (keep < 1) refuse("keep is {} (valid: 1 or more)", keep);
  const WriterLock lock(folder, workspace);
  const Manifest newest = read_manifest(folder);
  const std::vector<uint64_t> versions = list_own_versions(folder);
  Pruning pruning;
  std::map<std::string, uint64_t> needed;
  // By partition, the latest kept version that has no manifest for it here.
  std::vector<uint64_t> unlisted(newest.partition_count);
  bool keeps_format_1 = false;
  for (size_t i = 0; i < versions.size(); ++i) {
    const Manifest manifest = read_manifest(folder, versions[i]);
    if (std::cmp_greater(versions.size() - i, keep)) {
      const auto locks = lock_readers_out(folder, manifest);
      (locks ? pruning.removed : pruning.in_use).push_back(versions[i]);
      if (locks) {
        fs::remove(fs::path(folder) / file_names::earlier_manifest(versions[i]));
        flush_folder(folder);
        for (const uint32_t part : partitions_of(folder, manifest))
          fs::remove(fs::path(folder) / file_names::partition_manifest(part, versions[i]));
        continue;
      }
    }
    needed.merge(files_of(folder, manifest));
    // A kept version may need files that no manifest here lists. Format 1 finds files by name
    // alone.
    const std::vector<uint32_t> listed = partitions_of(folder, manifest);
    for (uint32_t part = 0; part < manifest.partition_count; ++part) {
      if (!std::ranges::binary_search(listed, part)) unlisted[part] = versions[i];
    }
    keeps_format_1 |= manifest.format == 1;
  }
  // Keep files of later versions, since a copy to this host may be in progress.
  pruning.freed_bytes =
      remove_files(folder, newest.partition_count, [&](const std::string& path, uint64_t version) {
        const std::optional<uint32_t> part = array_names::partition_of(path);
        const bool may_be_needed =
            (part && version <= unlisted[*part]) || (version == 1 && keeps_format_1);
        return version <= newest.version() && !needed.contains(path) && !may_be_needed;
      });
  return pruning;
}

void remove_unfinished_version(const std::string& folder, const Manifest& newest) {
  remove_files(folder, newest.partition_count,
               [&](const std::string&, uint64_t version) { return version > newest.version(); });
}

}  // namespace graphfeed
