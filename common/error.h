#pragma once

#include <cerrno>
#include <exception>
#include <format>
#include <stdexcept>
#include <string>

namespace graphfeed {

enum class ErrorCode {
  kInvalidArgument,    // The caller's request is invalid.
  kUnknownLoader,      // The loader was closed, or never registered.
  kDamagedData,        // A file or message does not hold what its format promises.
  kResourceExhausted,  // Memory, disk or a limit ran out.
  kUnavailable,        // Another process has ended or cannot be reached.
  kOperatingSystem,    // A system call failed.
  kInternal,           // A bug in Graphfeed.
  kAccessDenied,       // The token is not the server's.
  kTableLost,          // A table's rows are gone, and must be loaded from a checkpoint.
};

// The one exception that Graphfeed throws. It keeps its code across processes.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  // An error for a call that the server never answered, and that may therefore be retried.
  static Error of_connection(const std::string& message) {
    Error error(ErrorCode::kUnavailable, message);
    error.connection_failed_ = true;
    return error;
  }

  ErrorCode code() const { return code_; }
  bool connection_failed() const { return connection_failed_; }
  // An alias for code that was written against the first release.
  bool link_failed() const { return connection_failed_; }

  // The same error with "context: " before its message.
  Error within(const std::string& context) const {
    Error error(code_, context + ": " + what());
    error.connection_failed_ = connection_failed_;
    return error;
  }

 private:
  ErrorCode code_;
  bool connection_failed_ = false;
};

Error as_error(const std::exception& exception);

// Runs `action`, and puts `context` before the message of any Error that it throws.
template <typename Action>
decltype(auto) within(const std::string& context, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw error.within(context);
  }
}

namespace detail {
[[noreturn]] void throw_error(ErrorCode code, std::string_view format, std::format_args arguments);
[[noreturn]] void throw_errno(int number, std::string_view format, std::format_args arguments);
}  // namespace detail

template <typename... Arguments>
[[noreturn]] void fail(ErrorCode code, std::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  detail::throw_error(code, format.get(), std::make_format_args(arguments...));
}

template <typename... Arguments>
[[noreturn]] void refuse(std::format_string<const Arguments&...> format,
                         const Arguments&... arguments) {
  fail(ErrorCode::kInvalidArgument, format, arguments...);
}

// Throws the message followed by the text of errno.
template <typename... Arguments>
[[noreturn]] void fail_errno(std::format_string<const Arguments&...> format,
                             const Arguments&... arguments) {
  detail::throw_errno(errno, format.get(), std::make_format_args(arguments...));
}

}  // namespace graphfeed
