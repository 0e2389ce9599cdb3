#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace graphfeed {

// Owns a file descriptor, and closes it when destroyed.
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
// Flushes the folder's entries to disk, if the file system supports that.
void flush_folder(const std::string& path);

// Creates an empty file in `folder`. It has no name, so it disappears with its last descriptor or
// mapping. `what` is for the error message.
UniqueFd create_unnamed_file(const std::string& folder, const char* what);

// Raises the soft limit on open files to the hard limit.
void raise_descriptor_limit();

// The reading end and the writing end.
std::pair<UniqueFd, UniqueFd> make_pipe();

uint64_t size_of_file(const UniqueFd& file);

// For small files, those under /proc included.
std::string read_file(const std::string& path);

// In both functions, `path` is only for the error message. read_at() throws unless it fills `out`.
void read_at(const UniqueFd& file, uint64_t offset, std::span<std::byte> out,
             const std::string& path);
void write_all(const UniqueFd& file, std::span<const std::byte> bytes, const std::string& path);

}  // namespace graphfeed
