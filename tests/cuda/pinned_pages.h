#pragma once

#include <liburing.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace graphfeed::cuda {

// Pins the pages behind a range of addresses as a GPU's driver does, by registering them with
// io_uring. Reads come from those pages, even once the addresses lead to others.
class PinnedPages {
 public:
  // Null if the kernel refuses: it may have no io_uring, or limit locked memory.
  static std::unique_ptr<PinnedPages> pin(const std::byte* start, uint64_t bytes);
  PinnedPages(const PinnedPages&) = delete;
  PinnedPages& operator=(const PinnedPages&) = delete;
  ~PinnedPages();

  void read(std::byte* to, const std::byte* from, uint64_t bytes);

 private:
  explicit PinnedPages(const io_uring& ring) : ring_(ring) {}

  io_uring ring_;
};

}  // namespace graphfeed::cuda
