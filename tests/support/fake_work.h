#pragma once

#include <atomic>
#include <string>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/work_context.h"

namespace graphfeed {

// A WorkContext that stays wanted until a test says otherwise, and grants memory in whole MiB up to
// a limit.
class FakeWork : public WorkContext {
 public:
  using WorkContext::kFreeAllowance;
  using WorkContext::reset_allowance;

  static constexpr uint64_t kLimit = 16 * kMiB;

  const std::string& job() const override { return job_; }
  void check() override {
    if (!is_wanted) refuse("the work is not wanted");
  }

  std::atomic<bool> is_wanted = true;
  std::atomic<uint64_t> last_needed = 0;

 private:
  uint64_t allow(uint64_t needed) override {
    last_needed = needed;
    if (needed > kLimit) fail(ErrorCode::kResourceExhausted, "no room");
    return round_up(needed, kMiB);
  }

  const std::string job_ = "the work's job";
};

}  // namespace graphfeed
