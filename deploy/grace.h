#pragma once

#include <chrono>

namespace graphfeed {

// How long a trainer has between SIGTERM and SIGKILL. Each layer above waits a little longer.
inline constexpr std::chrono::seconds kTrainerGrace{5};

}  // namespace graphfeed
