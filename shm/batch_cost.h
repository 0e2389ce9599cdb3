#pragma once

#include <cstdint>

namespace graphfeed {

// The time and traffic that building a batch took. The batch's contents never depend on these.
struct BatchCost {
  double sample_seconds = 0;
  double gather_seconds = 0;
  uint64_t requests = 0;      // To other servers.
  uint64_t round_trips = 0;   // Requests that are in flight together count once.
  uint64_t remote_bytes = 0;  // Of requests and replies, without gRPC's own framing.
  uint64_t remote_rows = 0;
  uint64_t cached_rows = 0;  // Rows that a cache saved fetching from other servers or disk.
  uint64_t reused_rows = 0;  // The cached rows that an earlier batch had fetched.
  uint64_t memory_rows = 0;  // Rows that the server holds in memory.
  uint64_t disk_rows = 0;
  uint64_t disk_reads = 0;
  uint64_t disk_bytes = 0;

  // The share of the rows that came neither from disk nor from another server.
  double hit_rate() const {
    const uint64_t hits = memory_rows + cached_rows;
    const uint64_t misses = disk_rows + remote_rows;
    return misses == 0 ? 1 : static_cast<double>(hits) / static_cast<double>(hits + misses);
  }

  BatchCost& operator+=(const BatchCost& other) {
    sample_seconds += other.sample_seconds;
    gather_seconds += other.gather_seconds;
    requests += other.requests;
    round_trips += other.round_trips;
    remote_bytes += other.remote_bytes;
    remote_rows += other.remote_rows;
    cached_rows += other.cached_rows;
    reused_rows += other.reused_rows;
    memory_rows += other.memory_rows;
    disk_rows += other.disk_rows;
    disk_reads += other.disk_reads;
    disk_bytes += other.disk_bytes;
    return *this;
  }
};

}  // namespace graphfeed
