#include "graphfeed/shm/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

// These came with Linux 5.14 and 6.1, so the C library's headers may lack them. Older kernels
// reject them.
constexpr int kMadvisePopulateWrite = 23;
constexpr int kMadviseCollapse = 25;

void allocate(const UniqueFd& file, uint64_t offset, uint64_t bytes) {
  if (TEMP_FAILURE_RETRY(
          fallocate(file.get(), 0, static_cast<off_t>(offset), static_cast<off_t>(bytes))) != 0) {
    fail_errno("cannot reserve {} of shared memory", format_bytes(bytes));
  }
}

}  // namespace

UniqueFd create_shared_memory(const char* label, uint64_t size) {
  UniqueFd file(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // The seals stop anyone from truncating the file while another process has it mapped.
  if (!file || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    fail_errno("cannot create shared memory");
  }
  return file;
}

void reserve_pages(const UniqueFd& file, std::byte* mapped, uint64_t from, uint64_t to) {
  while (from < to) {
    const uint64_t page = from / kHugePage * kHugePage;
    const uint64_t end = std::min(page + kHugePage, to);
    // A huge page costs an eighth as much to allocate and map as 512 small ones. Few systems use
    // them for shared memory by default, but MADV_COLLAPSE asks for one once the range has any
    // page.
    allocate(file, from, 1);
    mapped[from] = std::byte{0};
    const bool whole_page = end - page == kHugePage;
    if (!whole_page || madvise(mapped + page, kHugePage, kMadviseCollapse) != 0) {
      allocate(file, from, end - from);
      madvise(mapped + from, end - from, kMadvisePopulateWrite);
    }
    from = end;
  }
}

}  // namespace graphfeed
