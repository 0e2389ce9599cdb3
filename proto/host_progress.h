#pragma once

#include <utility>

#include "graphfeed/proto/control.pb.h"

namespace graphfeed {

inline bool is_further(const v1::HostProgress& one, const v1::HostProgress& other) {
  return std::pair(one.attempt(), one.stage()) > std::pair(other.attempt(), other.stage());
}

}  // namespace graphfeed
