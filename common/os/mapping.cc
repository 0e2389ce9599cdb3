#include "graphfeed/common/os/mapping.h"

#include <sys/mman.h>

#include <boost/interprocess/mapped_region.hpp>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

namespace ipc = boost::interprocess;

// The interface that Boost's mapped_region needs of a file.
struct Mappable {
  int fd;
  ipc::mapping_handle_t get_mapping_handle() const { return {fd, false}; }
};

// Maps private memory. A large range starts on a huge-page boundary, which the kernel does not
// guarantee.
std::byte* map_aligned(uint64_t bytes, int protection) {
  const uint64_t length = round_up(bytes, ipc::mapped_region::get_page_size());
  const uint64_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapped = mmap(nullptr, length + slack, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) fail_errno("cannot map {}", format_bytes(bytes));
  auto* start = static_cast<std::byte*>(mapped);
  if (slack == 0) return start;

  const uint64_t lead = -reinterpret_cast<uintptr_t>(start) % kHugePage;
  if (lead > 0) munmap(start, lead);
  munmap(start + lead + length, slack - lead);
  return start + lead;
}

std::shared_ptr<void> owner_of(std::byte* address, uint64_t bytes) {
  return {address, [bytes](void* start) { munmap(start, bytes); }};
}

}  // namespace

Mapping Mapping::of_descriptor(const UniqueFd& file, uint64_t offset, uint64_t bytes,
                               bool writable) {
  if (bytes == 0) return {};
  std::byte* address = map_aligned(bytes, PROT_NONE);
  try {
    auto region = std::make_shared<ipc::mapped_region>(
        Mappable{file.get()}, writable ? ipc::read_write : ipc::read_only,
        static_cast<ipc::offset_t>(offset), bytes, address, MAP_FIXED);
    return {std::move(region), address, bytes};
  } catch (const ipc::interprocess_exception& exception) {
    munmap(address, bytes);
    fail(ErrorCode::kOperatingSystem, "cannot map {}: {}", format_bytes(bytes), exception.what());
  }
}

Mapping Mapping::of_file(const std::string& path) { return of_file(open_for_reading(path)); }

Mapping Mapping::of_file(const UniqueFd& file) {
  Mapping mapping = of_descriptor(file, 0, size_of_file(file), false);
  // Only a hint: file systems that can will read the file into huge pages.
  if (mapping.size() >= kHugePage) madvise(mapping.data(), mapping.size(), MADV_HUGEPAGE);
  return mapping;
}

void Mapping::overlay(const UniqueFd& file, uint64_t offset) const {
  if (mmap(data(), size(), PROT_READ, MAP_SHARED | MAP_FIXED, file.get(),
           static_cast<off_t>(offset)) == MAP_FAILED)
    fail_errno("cannot map {}", format_bytes(size()));
  if (size() >= kHugePage) madvise(data(), size(), MADV_HUGEPAGE);
}

void Mapping::allow_writing() const {
  const uint64_t lead = reinterpret_cast<uintptr_t>(data()) % ipc::mapped_region::get_page_size();
  if (size() > 0 && mprotect(data() - lead, lead + size(), PROT_READ | PROT_WRITE) != 0)
    fail_errno("cannot map {}", format_bytes(size()));
}

Mapping Mapping::shared(const UniqueFd& file, uint64_t offset, uint64_t bytes) {
  return of_descriptor(file, offset, bytes, true);
}

Mapping Mapping::reserved(uint64_t bytes) {
  std::byte* address = map_aligned(bytes, PROT_NONE);
  return {owner_of(address, bytes), address, bytes};
}

Mapping Mapping::anonymous(uint64_t bytes) {
  if (bytes == 0) return {};
  std::byte* address = map_aligned(bytes, PROT_READ | PROT_WRITE);
  if (bytes >= kHugePage) madvise(address, bytes, MADV_HUGEPAGE);
  return {owner_of(address, bytes), address, bytes};
}

}  // namespace graphfeed
