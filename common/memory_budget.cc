#include "graphfeed/common/memory_budget.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

constexpr uint64_t kOverdraftDivisor = 8;

uint64_t room_below(uint64_t limit, uint64_t used) { return limit - std::min(limit, used); }

}  // namespace

uint64_t MemoryBudget::Usage::total() const { return std::reduce(bytes.begin(), bytes.end()); }

MemoryBudget::Claim::Claim(MemoryBudget& budget, std::string job, MemoryUse use)
    : budget_(budget), job_(std::move(job)), use_(use) {
  if (use_ == MemoryUse::kCaches) return;
  const std::lock_guard lock(budget_.mutex_);
  Account& account = budget_.accounts_[job_];
  ++account.claims;
  if (use_ == MemoryUse::kRings && account.loaders++ == 0) ++budget_.jobs_with_loaders_;
}

MemoryBudget::Claim::~Claim() {
  shrink(bytes_);
  if (use_ == MemoryUse::kCaches) return;
  const std::lock_guard lock(budget_.mutex_);
  Account& account = budget_.accounts_[job_];
  if (use_ == MemoryUse::kRings && --account.loaders == 0) --budget_.jobs_with_loaders_;
  if (--account.claims == 0) budget_.accounts_.erase(job_);
}

std::optional<uint64_t MemoryBudget::Limits::*> MemoryBudget::Claim::take(uint64_t bytes) {
  Account* const account = use_ == MemoryUse::kCaches ? nullptr : &budget_.accounts_[job_];
  const auto fits = [&](uint64_t limit, uint64_t (Usage::*sum)() const) {
    const bool may_overdraw =
        account && use_ != MemoryUse::kTables &&
        bytes <= room_below(budget_.share_of(limit, *account), (account->usage.*sum)());
    const uint64_t most = saturating_add(limit, may_overdraw ? limit / kOverdraftDivisor : 0);
    return bytes <= room_below(most, (budget_.used_.*sum)());
  };
  if (is_in_rings() && !fits(budget_.limits_.rings, &Usage::rings)) return &Limits::rings;
  if (!fits(budget_.limits_.total, &Usage::total)) return &Limits::total;
  bytes_ += bytes;
  budget_.used_[use_] += bytes;
  if (account) account->usage[use_] += bytes;
  return std::nullopt;
}

bool MemoryBudget::Claim::try_grow(uint64_t bytes) {
  const std::lock_guard lock(budget_.mutex_);
  return !take(bytes);
}

void MemoryBudget::Claim::grow(uint64_t bytes, const std::string& purpose) {
  const std::lock_guard lock(budget_.mutex_);
  const auto obstacle = take(bytes);
  if (!obstacle) return;
  const uint64_t limit = budget_.limits_.**obstacle;
  if (obstacle == &Limits::rings) {
    const uint64_t others = budget_.used_.rings() - budget_.accounts_[job_].usage.rings();
    fail(ErrorCode::kResourceExhausted,
         "{} needs {} more bytes of ring memory, and {} of {} are free; lower prefetch, "
         "batch_size or the fanouts, or raise --ring-memory{}",
         purpose, bytes, format_bytes(room_below(limit, budget_.used_.rings())),
         format_bytes(limit), others > 0 ? "; other jobs hold " + format_bytes(others) : "");
  }
  fail(ErrorCode::kResourceExhausted,
       "{} needs {} more bytes of the server's memory, and {} of {} are free; ask for less at "
       "once, or raise --memory; `graphfeed status` shows who has the rest",
       purpose, bytes, format_bytes(room_below(limit, budget_.used_.total())), format_bytes(limit));
}

void MemoryBudget::Claim::grow_reclaiming(uint64_t bytes, const std::string& purpose) {
  const auto retry = [&] { return try_grow(bytes); };
  if (retry() || (budget_.reclaimer_ && could_grow(bytes) && budget_.reclaimer_(job_, retry)))
    return;
  grow(bytes, purpose);
}

void MemoryBudget::Claim::shrink(uint64_t bytes) {
  const std::lock_guard lock(budget_.mutex_);
  bytes_ -= bytes;
  budget_.used_[use_] -= bytes;
  if (use_ != MemoryUse::kCaches) budget_.accounts_[job_].usage[use_] -= bytes;
}

bool MemoryBudget::Claim::could_grow(uint64_t bytes) const {
  const Usage used = budget_.used();
  const uint64_t seeds = used[MemoryUse::kSeeds];
  return (!is_in_rings() || bytes <= room_below(budget_.limits_.rings, seeds)) &&
         bytes <= room_below(budget_.limits_.total,
                             seeds + used[MemoryUse::kTables] + used[MemoryUse::kCalls]);
}

MemoryBudget::Usage MemoryBudget::used() const {
  const std::lock_guard lock(mutex_);
  return used_;
}

uint64_t MemoryBudget::room_for_rings() const {
  const Usage usage = used();
  return std::min(room_below(limits_.rings, usage.rings()),
                  room_below(limits_.total, usage.total()));
}

std::map<std::string, MemoryBudget::Usage> MemoryBudget::by_job() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Usage> usages;
  for (const auto& [job, account] : accounts_) usages[job] = account.usage;
  return usages;
}

uint64_t MemoryBudget::share_of(uint64_t limit, const Account& account) const {
  return limit / (jobs_with_loaders_ + (account.loaders == 0 ? 1 : 0));
}

bool MemoryBudget::is_over_share(const std::string& job, const std::string& asker) const {
  const std::lock_guard lock(mutex_);
  const auto account_of = [&](const std::string& name) {
    const auto found = accounts_.find(name);
    return found == accounts_.end() ? Account() : found->second;
  };
  const Usage usage = account_of(job).usage;
  return usage.rings() > share_of(limits_.rings, account_of(asker)) ||
         usage.total() > share_of(limits_.total, account_of(asker));
}

}  // namespace graphfeed
