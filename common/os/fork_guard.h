#pragma once

#include <cstddef>
#include <span>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// Turns a shared mapping into a private one just before the process forks, so that neither side
// sees the other's writes. The file must then never be written again.
class ForkGuard {
 public:
  ForkGuard() = default;
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard() { release(); }

  // `memory` maps the file from its start. Both must last until release().
  void watch(std::span<std::byte> memory, const UniqueFd& file);
  // Returns whether the mapping is still shared.
  bool release();

 private:
  static void make_all_private();

  std::span<std::byte> memory_;
  int file_ = -1;
  bool is_watching_ = false;
  bool is_shared_ = true;
};

}  // namespace graphfeed
