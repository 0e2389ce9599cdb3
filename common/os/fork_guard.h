#pragma once

#include <cstddef>
#include <span>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// Turns a shared mapping into a private one just before the process forks, so that neither side
// sees the other's writes. The file must then never be written again.
class ForkGuard {
 public:
  // `memory` maps the file from its start, and must outlive the guard. The descriptor is not kept.
  ForkGuard(std::span<std::byte> memory, const UniqueFd& file);
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

  // The guard acts only on a fork between watch() and release().
  void watch();
  // Returns whether the mapping is still shared.
  bool release();

 private:
  static void make_all_private();

  std::span<std::byte> memory_;
  // Never touched, so it shows the file's current bytes when it replaces `memory_`.
  void* private_view_;
  bool is_watching_ = false;
  bool is_shared_ = true;
};

}  // namespace graphfeed
