#pragma once

#include "graphfeed/common/error.h"

namespace graphfeed::dgl {

// Throws kDamagedData. The caller that opened the file prefixes the message with its name.
template <typename... Arguments>
[[noreturn]] void damaged(std::format_string<const Arguments&...> format,
                          const Arguments&... arguments) {
  fail(ErrorCode::kDamagedData, format, arguments...);
}

}  // namespace graphfeed::dgl
