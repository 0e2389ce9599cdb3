#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace graphfeed {

enum class MemoryUse { kRings, kSeeds, kSamplers, kViews, kCalls, kTables, kCaches };

// Limits the memory that jobs can make one server and its samplers use, and tracks each job's
// usage. Within the total, rings and their seeds have a separate limit. Thread-safe.
//
// A job's share is each limit divided evenly among the jobs that have loaders. Any job may exceed
// its share while there is room. A job that is within its share may overdraw a limit by an eighth,
// so that it is not rejected while another job briefly takes everything.
class MemoryBudget {
 public:
  struct Limits {
    uint64_t total = 0;
    uint64_t rings = 0;
  };

  struct Usage {
    uint64_t& operator[](MemoryUse use) { return bytes[static_cast<size_t>(use)]; }
    uint64_t operator[](MemoryUse use) const { return bytes[static_cast<size_t>(use)]; }
    uint64_t total() const;
    uint64_t rings() const { return (*this)[MemoryUse::kRings] + (*this)[MemoryUse::kSeeds]; }

    std::array<uint64_t, static_cast<size_t>(MemoryUse::kCaches) + 1> bytes{};
  };

  // A reservation of a job's memory for one use, released by the destructor. A claim for a cache
  // belongs to no job. Only one thread at a time may change a claim.
  class Claim {
   public:
    Claim(MemoryBudget& budget, std::string job, MemoryUse use);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    const MemoryBudget& budget() const { return budget_; }
    const std::string& job() const { return job_; }
    uint64_t bytes() const { return bytes_; }

    [[nodiscard]] bool try_grow(uint64_t bytes);
    // Throws at once if there is no room. The message gives the sizes, and `purpose` as what needed
    // the memory.
    void grow(uint64_t bytes, const std::string& purpose);
    // Like grow(), but lets the reclaimer try to make room before it throws. May block.
    void grow_reclaiming(uint64_t bytes, const std::string& purpose);
    void shrink(uint64_t bytes);
    // Whether there would be room if everything that can be rebuilt were freed.
    bool could_grow(uint64_t bytes) const;

   private:
    bool is_in_rings() const { return use_ == MemoryUse::kRings || use_ == MemoryUse::kSeeds; }
    // Returns the limit that would be exceeded, if any. The caller holds the budget's mutex.
    std::optional<uint64_t Limits::*> take(uint64_t bytes);

    MemoryBudget& budget_;
    const std::string job_;
    const MemoryUse use_;
    uint64_t bytes_ = 0;
  };

  // Frees memory that `job` may take from others until `retry` succeeds. Returns whether it
  // succeeded.
  using Reclaimer = std::function<bool(const std::string& job, const std::function<bool()>& retry)>;

  explicit MemoryBudget(Limits limits) : limits_(limits) {}

  // Call it before any claim is made.
  void set_reclaimer(Reclaimer reclaimer) { reclaimer_ = std::move(reclaimer); }

  const Limits& limits() const { return limits_; }
  Usage used() const;
  // How many more bytes rings could take without overdrawing.
  uint64_t room_for_rings() const;
  // The usage of each job that has a claim or a loader.
  std::map<std::string, Usage> by_job() const;
  // Whether `job` uses more than its share. `asker`, the job that wants memory, counts as having a
  // share even if it has no loader.
  bool is_over_share(const std::string& job, const std::string& asker) const;

 private:
  struct Account {
    Usage usage;
    uint32_t claims = 0;
    uint32_t loaders = 0;  // Claims for rings.
  };

  uint64_t share_of(uint64_t limit, const Account& account) const;

  const Limits limits_;
  Reclaimer reclaimer_;
  mutable std::mutex mutex_;
  Usage used_;
  std::map<std::string, Account> accounts_;
  uint32_t jobs_with_loaders_ = 0;
};

}  // namespace graphfeed
