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

// For locking and flushing. Empty if it cannot be opened.
UniqueFd open_folder(const std::string& path);
// Takes a shared lock that lasts while the result is open. Empty if the file cannot be opened.
UniqueFd lock_shared(const std::string& path);
// Flushes the names in it to disk, where the file system can.
void flush_folder(const std::string& path);

// An empty file in `folder` that has no name, and so goes with its last descriptor or mapping.
// `what` is for the error message.
UniqueFd create_unnamed_file(const std::string& folder, const char* what);

// To the most that the process may have.
void raise_descriptor_limit();

// The reading end and the writing end.
std::pair<UniqueFd, UniqueFd> make_pipe();

uint64_t size_of_file(const UniqueFd& file);

// For small files, those under /proc included.
std::string read_file(const std::string& path);

// In both, `path` is only for the error message. The first throws unless it fills `out`.
void read_at(const UniqueFd& file, uint64_t offset, std::span<std::byte> out,
             const std::string& path);
void write_all(const UniqueFd& file, std::span<const std::byte> bytes, const std::string& path);

}  // namespace graphfeed
