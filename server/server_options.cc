#include "graphfeed/server/server_options.h"

#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/host_shares.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/proto/limits.h"
#include "graphfeed/server/planning/loader_validation.h"
#include "graphfeed/shm/ring.h"

namespace graphfeed {

Address ServerOptions::validated_address(const rpc::Access& access) const {
  const Address address = Address::parse(listen);
  if (!address.is_loopback() && access.token.empty() && !access.tls && !insecure) {
    refuse(
        "will not listen on {}, beyond loopback, without a token; set {}, or pass --insecure to "
        "let anyone in",
        address.to_string(), rpc::kTokenVariable);
  }
  if (cache_memory > memory_limit()) {
    refuse("the cache memory is {} (valid: at most the memory limit, {})",
           format_bytes(cache_memory), format_bytes(memory_limit()));
  }
  if (num_samplers < 0 || num_samplers > kMaxSamplers) {
    refuse("the number of samplers is {} (valid: 0 to {})", num_samplers, kMaxSamplers);
  }
  if (ring_memory && *ring_memory < kReservationUnit) {
    refuse("the ring memory is {} bytes (valid: {} or more)", *ring_memory, kReservationUnit);
  }
  constexpr uint64_t kLeastMemory = 16 * kMiB;
  const uint64_t least = std::max({kLeastMemory, ring_memory.value_or(0), cache_memory});
  if (memory && (*memory < least || *memory > memory_limit())) {
    refuse(
        "the memory is {} (valid: from {}, which holds the ring memory and the cache memory, to "
        "the memory limit, {})",
        format_bytes(*memory), format_bytes(least), format_bytes(memory_limit()));
  }
  return address;
}

MemoryBudget::Limits ServerOptions::memory_limits() const {
  const uint64_t limit = memory_limit();
  const uint64_t rings = std::min(ring_memory.value_or(memory.value_or(limit) / 2), limit);
  return {memory.value_or(std::min(std::max(rings, limit / 2) + cache_memory + limit / 4, limit)),
          rings};
}

std::optional<std::vector<uint32_t>> ServerOptions::held_partitions() const {
  if (!share && replicas != 1)
    refuse("--replicas needs a list of hosts, and does not go with --part");
  if (!share) return partitions;
  const auto [run, runs] = *share;
  if (run >= runs) refuse("there is no share {} of {}", run, runs);
  return even_run(read_manifest(folder).partition_count, runs, run, replicas);
}

std::vector<uint32_t> ServerOptions::primary_partitions(const std::vector<uint32_t>& held,
                                                        uint32_t count) const {
  return share ? even_run(count, share->second, share->first) : held;
}

std::string ServerOptions::prepared_table_dir() const {
  // /tmp is often memory, and is emptied when the machine starts.
  const char* usual = std::getenv("TMPDIR");
  if (table_dir.empty()) return usual && *usual ? usual : "/var/tmp";
  std::error_code failure;
  std::filesystem::create_directories(table_dir, failure);
  if (failure) refuse("cannot keep tables in {}: {}", quote(table_dir), failure.message());
  return table_dir;
}

std::vector<Address> ServerOptions::aliases() const {
  const Address address = Address::parse(listen);
  const bool covered = address.is_loopback() || address.host == "0.0.0.0" || address.host == "::";
  if (!also_on_loopback || covered) return {};
  return {{"127.0.0.1", address.port}};
}

}  // namespace graphfeed
