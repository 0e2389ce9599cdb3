#include "graphfeed/tables/row_storage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/parallel.h"
#include "graphfeed/common/text.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {
namespace {

// Empty if there is no room, or if all tables together would then take more than `most`.
std::optional<Mapping> in_memory(MemoryBudget& budget, const v1::Table& table, uint64_t bytes,
                                 uint64_t most) {
  // The kernel cannot take this memory back, and the trainers need theirs.
  if (bytes > available_memory() / 2) return std::nullopt;
  const auto claim =
      std::make_shared<MemoryBudget::Claim>(budget, short_name(table.job()), MemoryUse::kTables);
  if (!claim->try_grow(bytes) || budget.used()[MemoryUse::kTables] > most) return std::nullopt;
  return Mapping::anonymous(bytes).keeping(claim);
}

Mapping in_file(const std::string& folder, const std::string& label, uint64_t bytes) {
  const UniqueFd file = create_unnamed_file(folder, "a table's file");
  // Asking for too much would fill the disk, for everyone, before it failed.
  struct statvfs disk{};
  if (fstatvfs(file.get(), &disk) == 0 && disk.f_blocks > 0 &&
      bytes > disk.f_bavail * disk.f_frsize) {
    fail(ErrorCode::kResourceExhausted, "{} needs {} in {}, which has {} free; see --table-dir",
         label, format_bytes(bytes), quote(folder), format_bytes(disk.f_bavail * disk.f_frsize));
  }
  // Allocate the blocks first, so that a full disk cannot raise SIGBUS later.
  errno = posix_fallocate(file.get(), 0, static_cast<off_t>(bytes));
  if (errno != 0) fail_errno("{}: cannot take {} in {}", label, format_bytes(bytes), quote(folder));
  Mapping mapping = Mapping::shared(file, 0, bytes);
  // With huge pages, each row that changes would cost the disk 2 MiB.
  madvise(mapping.data(), bytes, MADV_RANDOM);
  return mapping;
}

}  // namespace

Mapping RowStorage::allocate(const v1::Table& table, uint64_t bytes) const {
  if (bytes == 0) return {};
  const auto memory =
      budget ? in_memory(*budget, table, bytes, budget->limits().total / 2) : std::nullopt;
  return memory ? *memory : in_file(folder, label_of(table), bytes);
}

std::optional<Mapping> RowStorage::copy(const v1::Table& table,
                                        std::span<const std::byte> bytes) const {
  auto memory = budget ? in_memory(*budget, table, bytes.size(), budget->limits().total / 4 * 3)
                       : std::nullopt;
  if (!memory) return std::nullopt;
  for_runs_in_parallel(bytes.size(), 1, [&](uint64_t first, uint64_t end) {
    std::ranges::copy(bytes.subspan(first, end - first), memory->data() + first);
  });
  return memory;
}

}  // namespace graphfeed::tables
