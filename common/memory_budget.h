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

// All the memory that jobs can make one server and its samplers take, and who has it. Rings and
// their seeds have a limit of their own within it. Thread-safe.
//
// A job's share is an even part of each limit, among the jobs that have loaders. Any job may have
// more while there is room. One that is within its share may overdraw a limit by an eighth, so that
// it is not the one refused while another is briefly taking everything.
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

  // Some of a job's memory for one use, which is given back when this is dropped. A cache belongs
  // to no job. One thread at a time may change it.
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
    // Throws at once, with the figures. `purpose` names what the memory is for.
    void grow(uint64_t bytes, const std::string& purpose);
    // The same, but only after the reclaimer has tried to make room. It may block.
    void grow_reclaiming(uint64_t bytes, const std::string& purpose);
    void shrink(uint64_t bytes);
    // Whether there would be room if all that can be made again were freed.
    bool could_grow(uint64_t bytes) const;

   private:
    bool is_in_rings() const { return use_ == MemoryUse::kRings || use_ == MemoryUse::kSeeds; }
    // Call it with the budget's mutex. Returns the limit that is in the way, if one is.
    std::optional<uint64_t Limits::*> take(uint64_t bytes);

    MemoryBudget& budget_;
    const std::string job_;
    const MemoryUse use_;
    uint64_t bytes_ = 0;
  };

  // Frees what the job may take from others until `retry` succeeds, and returns whether it has.
  using Reclaimer = std::function<bool(const std::string& job, const std::function<bool()>& retry)>;

  explicit MemoryBudget(Limits limits) : limits_(limits) {}

  // Call it before any claim is made.
  void set_reclaimer(Reclaimer reclaimer) { reclaimer_ = std::move(reclaimer); }

  const Limits& limits() const { return limits_; }
  Usage used() const;
  // What rings could still take without overdrawing.
  uint64_t room_for_rings() const;
  // Of the jobs that have any claim, or have a loader.
  std::map<std::string, Usage> by_job() const;
  // A job that is asking for memory has a share too, even without a loader.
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
