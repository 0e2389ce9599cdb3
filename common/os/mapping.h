#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// A range of mapped memory. It needs no open descriptor once made. Mappings of 2 MiB or more start
// on a huge-page boundary: random reads over a large graph are otherwise bound by the TLB.
class Mapping {
 public:
  Mapping() = default;

  // The whole file, read-only.
  static Mapping of_file(const std::string& path);
  static Mapping of_file(const UniqueFd& file);
  // Read-write, and shared with all who map the same file.
  static Mapping shared(const UniqueFd& file, uint64_t offset, uint64_t bytes);
  // Address space without access, for overlay() and allow_writing() to fill.
  static Mapping reserved(uint64_t bytes);
  // Private memory, filled with zeroes.
  static Mapping anonymous(uint64_t bytes);

  std::byte* data() const { return bytes_.data(); }
  uint64_t size() const { return bytes_.size(); }
  std::span<std::byte> bytes() const { return bytes_; }

  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(data()), size() / sizeof(T)};
  }

  Mapping slice(uint64_t offset, uint64_t bytes) const { return {owner_, data() + offset, bytes}; }

  // The same memory, which now also keeps `other` alive.
  Mapping keeping(std::shared_ptr<void> other) const {
    return {std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<void>>>(
                std::move(other), owner_),
            data(), size()};
  }

  // Maps part of a file, read-only, over this range. The range and `offset` must be page-aligned.
  void overlay(const UniqueFd& file, uint64_t offset) const;
  // Makes the reserved pages that contain this range writable.
  void allow_writing() const;

  // The memory stays mapped for as long as a copy of this pointer lives.
  const std::shared_ptr<void>& owner() const { return owner_; }

 private:
  Mapping(std::shared_ptr<void> owner, void* data, uint64_t size)
      : owner_(std::move(owner)), bytes_(static_cast<std::byte*>(data), size) {}

  static Mapping of_descriptor(const UniqueFd& file, uint64_t offset, uint64_t bytes,
                               bool writable);

  std::shared_ptr<void> owner_;
  std::span<std::byte> bytes_;
};

}  // namespace graphfeed
