#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The versions of a folder. Each has a partitioning ID of its own, by which requests name it: that
// of the partitioner's run, and from version 2 on a dot, the number, a dot and random digits.
namespace graphfeed {

struct Manifest;

std::string make_partitioning_id(const std::string& partitioning, uint64_t version);
// The part that all versions of one run share. A node's partition is the same in all of them.
std::string partitioning_in(const std::string& partitioning_id);
// Stands for any version of that run.
std::string any_version_of(const std::string& partitioning_id);
// Zero for that, or if it is malformed.
uint64_t version_in(const std::string& partitioning_id);

// In rising order.
std::vector<uint64_t> list_versions(const std::string& folder);
// Whether the manifest is that of one of the folder's versions, even a pruned one.
bool has_grown_from(const std::string& folder, const Manifest& earlier);

// Those whose folders are there, as on a host that has only its share.
std::vector<uint32_t> present_partitions(const std::string& folder, uint32_t partition_count);

}  // namespace graphfeed
