#pragma once

#include <cstdint>

namespace graphfeed {

// What it took to build a batch. It is no part of the batch, which never depends on any of this.
struct BatchCost {
  double sample_seconds = 0;
  double gather_seconds = 0;
  uint64_t requests = 0;      // To other servers.
  uint64_t round_trips = 0;   // Requests that are in flight together count once.
  uint64_t remote_bytes = 0;  // Of requests and replies, without gRPC's own framing.
  uint64_t remote_rows = 0;
  uint64_t cached_rows = 0;

  BatchCost& operator+=(const BatchCost& other) {
    sample_seconds += other.sample_seconds;
    gather_seconds += other.gather_seconds;
    requests += other.requests;
    round_trips += other.round_trips;
    remote_bytes += other.remote_bytes;
    remote_rows += other.remote_rows;
    cached_rows += other.cached_rows;
    return *this;
  }
};

}  // namespace graphfeed
