#include "pinned_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

namespace graphfeed::cuda {

std::unique_ptr<PinnedPages> PinnedPages::pin(const std::byte* start, uint64_t bytes) {
  io_uring ring{};
  if (io_uring_queue_init(1, &ring, 0) < 0) return nullptr;
  std::unique_ptr<PinnedPages> pages(new PinnedPages(ring));
  const iovec range{const_cast<std::byte*>(start), bytes};
  if (io_uring_register_buffers(&pages->ring_, &range, 1) < 0) return nullptr;
  return pages;
}

PinnedPages::~PinnedPages() {
  // Closing the ring alone would let the pages go only some time later.
  io_uring_unregister_buffers(&ring_);
  io_uring_queue_exit(&ring_);
}

// io_uring reads its buffers only to write them to a file.
void PinnedPages::read(std::byte* to, const std::byte* from, uint64_t bytes) {
  const int file = memfd_create("pinned-pages", MFD_CLOEXEC);
  io_uring_prep_write_fixed(io_uring_get_sqe(&ring_), file, from, static_cast<unsigned>(bytes), 0,
                            0);
  io_uring_cqe* completion = nullptr;
  int result = io_uring_submit(&ring_) == 1 ? -EINTR : -EIO;
  while (result == -EINTR) result = io_uring_wait_cqe(&ring_, &completion);
  const auto wanted = static_cast<ssize_t>(bytes);
  const bool is_whole =
      result == 0 && completion->res == wanted && pread(file, to, bytes, 0) == wanted;
  io_uring_cqe_seen(&ring_, completion);
  close(file);
  if (!is_whole) throw std::runtime_error("cannot read pinned pages");
}

}  // namespace graphfeed::cuda
