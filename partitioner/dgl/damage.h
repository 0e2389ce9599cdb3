#pragma once

#include "graphfeed/common/error.h"

namespace graphfeed::dgl {

// The caller that opened the file puts its name in front.
template <typename... Arguments>
[[noreturn]] void damaged(std::format_string<const Arguments&...> format,
                          const Arguments&... arguments) {
  fail(ErrorCode::kDamagedData, format, arguments...);
}

}  // namespace graphfeed::dgl
