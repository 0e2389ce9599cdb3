#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace graphfeed {

// The one owner of a descriptor.
class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  UniqueFd& operator=(UniqueFd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Opens a regular file.
UniqueFd open_for_reading(const std::string& path);

// The reading end and the writing end.
std::pair<UniqueFd, UniqueFd> make_pipe();

uint64_t size_of_file(const UniqueFd& file);

// For small files, those under /proc included.
std::string read_file(const std::string& path);

// `path` is only for the error message.
void write_all(const UniqueFd& file, std::span<const std::byte> bytes, const std::string& path);

}  // namespace graphfeed
