#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graphfeed/common/memory_budget.h"
#include "graphfeed/common/recovery.h"
#include "graphfeed/proto/rpc/access.h"
#include "graphfeed/proto/rpc/address.h"

namespace graphfeed {

struct ServerOptions {
  // Checks every option, and returns where to listen.
  Address validated_address(const rpc::Access& access) const;
  MemoryBudget::Limits memory_limits() const;
  // Further addresses to listen on.
  std::vector<Address> aliases() const;
  std::optional<std::vector<uint32_t>> held_partitions() const;
  // The held partitions that are not replicas.
  std::vector<uint32_t> primary_partitions(const std::vector<uint32_t>& held, uint32_t count) const;
  // Returns the folder for tables' files. Creates `table_dir` if it was given and does not exist.
  std::string prepared_table_dir() const;

  std::string folder;
  // The partitions to hold. By default, all.
  std::optional<std::vector<uint32_t>> partitions;
  // In place of `partitions`: split them into `second` even ranges, and hold range number `first`.
  std::optional<std::pair<uint32_t, uint32_t>> share;
  // How many servers hold each range.
  uint32_t replicas = 1;
  // Port 0 lets the kernel choose.
  std::string listen = "127.0.0.1:0";
  // Listen on 127.0.0.1 too, at the same port.
  bool also_on_loopback = false;
  // Listen beyond loopback even with neither a token nor TLS.
  bool insecure = false;
  // Servers that may hold the other partitions.
  std::vector<std::string> peers;
  // With 0, one is started when a loader first needs it.
  int64_t num_samplers = 2;
  // The memory budget. By default: the ring memory, the cache memory and a quarter of the memory
  // limit.
  std::optional<uint64_t> memory;
  // By default half of `memory` if that is given, and otherwise half of the memory limit, which
  // leaves room for the graph and the trainers.
  std::optional<uint64_t> ring_memory;
  // How much of the held partitions' rows to keep in memory. The rest are read from disk. By
  // default it follows the available memory.
  std::optional<uint64_t> feature_memory;
  // How many servers share `feature_memory`, or the machine's memory, evenly.
  uint32_t servers_here = 1;
  // For copies of other servers' rows.
  uint64_t cache_memory = 0;
  // Where the files behind tables go. TMPDIR by default, or else /var/tmp.
  std::string table_dir;
  // Unless this is empty, clients' checkpoints and exports must lie within one of these.
  std::vector<std::string> file_roots;
  std::chrono::milliseconds recovery_timeout = kDefaultRecoveryTimeout;
  std::chrono::milliseconds sampler_timeout = kDefaultSamplerTimeout;
  // Where to serve Prometheus's metrics, if anywhere.
  std::optional<std::string> metrics_listen;
  // Read every held array first, and compare its checksum.
  bool verify = false;
  // If the newest version cannot be opened, start with the newest one that can.
  bool may_start_behind = false;
  // Started as a ChildProcess: the server reports to its parent, learns its peers from it and exits
  // with it.
  bool supervised = false;
};

}  // namespace graphfeed
