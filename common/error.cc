#include "graphfeed/common/error.h"

#include <new>
#include <system_error>

namespace graphfeed {

Error as_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (dynamic_cast<const std::bad_alloc*>(&exception) ||
      dynamic_cast<const std::length_error*>(&exception)) {
    return {ErrorCode::kResourceExhausted, "out of memory"};
  }
  if (dynamic_cast<const std::system_error*>(&exception)) {
    return {ErrorCode::kOperatingSystem, exception.what()};
  }
  return {ErrorCode::kInternal, exception.what()};
}

void detail::throw_error(ErrorCode code, std::string_view format, std::format_args arguments) {
  throw Error(code, std::vformat(format, arguments));
}

void detail::throw_errno(int number, std::string_view format, std::format_args arguments) {
  const bool exhausted = number == ENOMEM || number == ENOSPC || number == EDQUOT ||
                         number == EMFILE || number == ENFILE || number == EFBIG;
  throw Error(exhausted ? ErrorCode::kResourceExhausted : ErrorCode::kOperatingSystem,
              std::vformat(format, arguments) + ": " + std::generic_category().message(number));
}

}  // namespace graphfeed
