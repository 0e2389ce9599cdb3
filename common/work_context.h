#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

namespace graphfeed {

// Whom a thread is working for. Kernels and calls on other servers find it through the thread, so
// that any of them, however deep, stops for a caller that is gone and stays within the budget.
// It is owned by a shared_ptr. Thread-safe.
class WorkContext : public std::enable_shared_from_this<WorkContext> {
 public:
  virtual ~WorkContext() = default;

  virtual const std::string& job() const = 0;
  // Throws once the work is no longer wanted.
  virtual void check() = 0;

  // Counts working memory before it is allocated. Throws if there is no room for it.
  void take(uint64_t bytes);
  void give_back(uint64_t bytes);
  // Both, for memory that lasts as long as the result, on whichever thread.
  [[nodiscard]] std::shared_ptr<void> reserve(uint64_t bytes);

 protected:
  // Small requests are spared the accounts.
  static constexpr uint64_t kFreeAllowance = 1 << 18;

  // Returns how much may now be held in all, which is at least `needed`, or throws.
  virtual uint64_t allow(uint64_t needed) = 0;

  uint64_t allowance() const { return allowance_; }
  void reset_allowance() { allowance_ = kFreeAllowance; }

 private:
  std::atomic<int64_t> held_ = 0;
  std::atomic<uint64_t> allowance_ = kFreeAllowance;
};

// Null if this thread has none.
WorkContext* current_work();

// Makes a context, or none, this thread's for as long as it lives.
class WorkScope {
 public:
  explicit WorkScope(WorkContext* context);
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope();

 private:
  WorkContext* outer_;
};

// These two do nothing on a thread without a context.
void check_still_wanted();
[[nodiscard]] std::shared_ptr<void> reserve_working_memory(uint64_t bytes);

}  // namespace graphfeed
