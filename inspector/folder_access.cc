#include "graphfeed/inspector/folder_access.h"

#include "graphfeed/common/escaping.h"
#include "graphfeed/common/text.h"
#include "graphfeed/inspector/wording.h"
#include "graphfeed/partition_book/truncation_guard.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/partition_book/versions.h"

namespace graphfeed {

std::vector<uint32_t> absent_partitions(const PartitionBook& book) {
  std::vector<uint32_t> absent;
  for (uint32_t part = 0; part < book.manifest().partition_count; ++part) {
    if (!book.holds(part)) absent.push_back(part);
  }
  return absent;
}

uint64_t held_nodes(const PartitionBook& book, uint32_t type) {
  uint64_t held = 0;
  for (const uint32_t part : book.held()) held += book.node_ranges(type).size(part);
  return held;
}

void with_book(const std::string& folder, const std::optional<std::vector<uint32_t>>& parts,
               const std::function<void(const PartitionBook&)>& action) {
  try {
    const PartitionBook book(
        folder, parts ? *parts : present_partitions(folder, read_manifest(folder).partition_count));
    TruncationGuard(book).checked([&] { action(book); });
  } catch (const Error& error) {
    throw Error(error.code(), printable(error.what()));
  }
}

std::string verify_partitions(const std::string& folder,
                              const std::optional<std::vector<uint32_t>>& parts) {
  std::string verdict;
  with_book(folder, parts, [&](const PartitionBook& book) {
    const std::string absent = format_runs(absent_partitions(book));
    if (!parts && !book.holds_all()) {
      refuse("{} lacks partitions: {}; copy them, or name those to check with --part",
             quote(folder), absent);
    }
    verify_folder(book);
    verdict = std::format("all {} arrays are intact{}\n", book.arrays().listed().arrays.size(),
                          book.holds_all() ? "" : "; partitions not checked: " + absent);
  });
  return verdict;
}

}  // namespace graphfeed
