#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The versions of a folder. Requests name a version by its partitioning ID. For version 1 that is
// the ID of the partitioner's run, and for later versions it is RUN.VERSION.RANDOM.
namespace graphfeed {

struct Manifest;

std::string make_partitioning_id(const std::string& partitioning, uint64_t version);
// The run's ID, which all its versions share. A node is in the same partition in all of them.
std::string partitioning_in(const std::string& partitioning_id);
// An ID that stands for any version of the same run.
std::string any_version_of(const std::string& partitioning_id);
// The version's number. Zero for a result of any_version_of(), or a malformed ID.
uint64_t version_in(const std::string& partitioning_id);

// In rising order.
std::vector<uint64_t> list_versions(const std::string& folder);
// Whether `earlier` is the manifest of one of the folder's versions, even a pruned one.
bool has_grown_from(const std::string& folder, const Manifest& earlier);

// The partitions whose subfolders exist. A host may have only some of them.
std::vector<uint32_t> present_partitions(const std::string& folder, uint32_t partition_count);

}  // namespace graphfeed
