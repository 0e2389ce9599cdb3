#include "graphfeed/partition_book/versions.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <format>

#include "graphfeed/common/number_from.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partition_book/names.h"

namespace graphfeed {

std::string make_partitioning_id(const std::string& partitioning, uint64_t version) {
  return version == 1 ? partitioning : std::format("{}.{}.{}", partitioning, version, random_hex());
}

std::string partitioning_in(const std::string& partitioning_id) {
  return partitioning_id.substr(0, partitioning_id.find('.'));
}

std::string any_version_of(const std::string& partitioning_id) {
  return partitioning_in(partitioning_id) + ".0";
}

uint64_t version_in(const std::string& partitioning_id) {
  const size_t dot = partitioning_id.find('.');
  if (dot == partitioning_id.npos) return 1;
  return number_from<uint64_t>(partitioning_in(partitioning_id.substr(dot + 1))).value_or(0);
}

std::vector<uint64_t> list_versions(const std::string& folder) {
  on_disk(folder);
  const uint64_t newest = read_manifest(folder).version();
  std::vector<uint64_t> versions{newest};
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const uint64_t version = file_names::version_of(name).value_or(newest);
    if (version < newest && name == file_names::earlier_manifest(version))
      versions.push_back(version);
  }
  std::ranges::sort(versions);
  return versions;
}

bool has_grown_from(const std::string& folder, const Manifest& earlier) {
  const Manifest newest = read_manifest(folder);
  if (partitioning_in(earlier.partitioning_id) != partitioning_in(newest.partitioning_id) ||
      earlier.version() > newest.version())
    return false;
  if (std::ranges::count(list_versions(folder), earlier.version()) > 0)
    return read_manifest(folder, earlier.version()).partitioning_id == earlier.partitioning_id;
  return earlier.graph_id == newest.graph_id ||
         std::ranges::count(newest.history.earlier_graph_ids, earlier.graph_id) > 0;
}

std::vector<uint32_t> present_partitions(const std::string& folder, uint32_t partition_count) {
  std::vector<uint32_t> present;
  for (uint32_t part = 0; part < partition_count; ++part) {
    // Any other failure is left for opening to report.
    const std::string path = folder + "/" + file_names::partition(part);
    if (access(path.c_str(), F_OK) == 0 || errno != ENOENT) present.push_back(part);
  }
  return present;
}

}  // namespace graphfeed
