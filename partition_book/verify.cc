#include "graphfeed/partition_book/verify.h"

#include "graphfeed/partition_book/checksum.h"

namespace graphfeed {

void verify_checksums(const PartitionBook& book) {
  FileRecords records = book.manifest().files;
  for (const uint32_t part : book.held()) {
    records.merge(read_partition_manifest(book.folder(), book.manifest(), part).files);
  }
  for (const auto& [file, mapping] : book.files()) {
    const auto record = records.find(file);
    if (record == records.end()) book.fail_damaged(file, "its manifest has no checksum for it");
    Checksum checksum;
    checksum.add(mapping.bytes());
    if (checksum.to_hex() != record->second.xxh3) {
      book.fail_damaged(file, "its checksum is not the one in its manifest");
    }
  }
}

}  // namespace graphfeed
