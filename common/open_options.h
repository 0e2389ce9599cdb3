#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graphfeed/common/recovery.h"

namespace graphfeed {

// Options for the servers that a trainer or a job's host starts. They are the arguments of
// Python's gf.open.
struct OpenOptions {
  int64_t num_samplers = 2;
  // The partitions are spread over this many servers. The first runs the samplers.
  int64_t servers = 1;
  // Bytes. Half of the memory limit by default.
  std::optional<uint64_t> ring_memory;
  // Bytes, for copies of rows that the other servers hold.
  uint64_t cache_memory = 0;
  // docs/guides/failures.md explains these three.
  std::chrono::milliseconds recovery_timeout = kDefaultRecoveryTimeout;
  std::chrono::milliseconds sampler_timeout = kDefaultSamplerTimeout;
  int64_t max_restarts = kDefaultMaxRestarts;
  // Read every array first, and compare its checksum.
  bool verify = false;
  // Where the files behind tables go. TMPDIR by default, or else /var/tmp.
  std::string table_dir;
  // Bytes of the servers' own rows to keep in memory. By default, what the machine has room for.
  std::optional<uint64_t> feature_memory;
  // The graph's version. The newest by default.
  std::optional<int64_t> version;
  // Bytes that calls and loaders may make a server use in total. docs/guides/sharing.md gives the
  // default.
  std::optional<uint64_t> memory;
};

}  // namespace graphfeed
