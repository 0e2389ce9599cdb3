#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

namespace graphfeed {

// The job that a thread is working for, with its cancellation and memory budget. Kernels and calls
// to other servers find it through current_work(), so code at any depth can stop when the caller is
// gone and stay within the budget. Must be owned by a shared_ptr. Thread-safe.
class WorkContext : public std::enable_shared_from_this<WorkContext> {
 public:
  virtual ~WorkContext() = default;

  virtual const std::string& job() const = 0;
  // Throws if the work has been cancelled.
  virtual void check() = 0;

  // Counts working memory before it is allocated. Throws if there is no room for it.
  void take(uint64_t bytes);
  void give_back(uint64_t bytes);
  // Calls take(), and give_back() when the result is destroyed, on whichever thread.
  [[nodiscard]] std::shared_ptr<void> reserve(uint64_t bytes);

 protected:
  // Work that uses no more than this is not charged to the budget.
  static constexpr uint64_t kFreeAllowance = 1 << 18;

  // Asks to hold `needed` bytes in total. Returns the new allowance, at least `needed`, or throws.
  virtual uint64_t allow(uint64_t needed) = 0;

  uint64_t allowance() const { return allowance_; }
  void reset_allowance() { allowance_ = kFreeAllowance; }

 private:
  std::atomic<int64_t> held_ = 0;
  std::atomic<uint64_t> allowance_ = kFreeAllowance;
};

// Null if this thread has none.
WorkContext* current_work();

// Sets this thread's context, which may be null, for the lifetime of the scope.
class WorkScope {
 public:
  explicit WorkScope(WorkContext* context);
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope();

 private:
  WorkContext* outer_;
};

// These call check() and reserve() on this thread's context, and do nothing if it has none.
void check_still_wanted();
[[nodiscard]] std::shared_ptr<void> reserve_working_memory(uint64_t bytes);

}  // namespace graphfeed
