#include "graphfeed/common/work_context.h"

#include <algorithm>
#include <utility>

namespace graphfeed {
namespace {

thread_local WorkContext* current = nullptr;

// More than any machine has, and little enough that sums of it do not overflow.
constexpr uint64_t kLargestCounted = uint64_t{1} << 56;

}  // namespace

void WorkContext::take(uint64_t bytes) {
  const int64_t held = held_ += static_cast<int64_t>(std::min(bytes, kLargestCounted));
  if (std::cmp_less_equal(held, allowance_.load())) return;
  try {
    allowance_ = allow(held);
  } catch (const std::exception&) {
    give_back(bytes);
    throw;
  }
}

void WorkContext::give_back(uint64_t bytes) {
  held_ -= static_cast<int64_t>(std::min(bytes, kLargestCounted));
}

std::shared_ptr<void> WorkContext::reserve(uint64_t bytes) {
  take(bytes);
  return {this, [self = shared_from_this(), bytes](void*) { self->give_back(bytes); }};
}

WorkContext* current_work() { return current; }

WorkScope::WorkScope(WorkContext* context) : outer_(std::exchange(current, context)) {}

WorkScope::~WorkScope() { current = outer_; }

void check_still_wanted() {
  if (current) current->check();
}

std::shared_ptr<void> reserve_working_memory(uint64_t bytes) {
  return current ? current->reserve(bytes) : nullptr;
}

}  // namespace graphfeed
