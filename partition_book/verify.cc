#include "graphfeed/partition_book/verify.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partition_book/file_names.h"

namespace graphfeed {
namespace {

void verify_sizes(const PartitionBook& book, const std::string& manifest,
                  const FileRecords& records) {
  for (const auto& [file, record] : records) {
    const auto mapped = book.files().find(file);
    if (mapped == book.files().end()) {
      book.fail_damaged(manifest, "it lists " + quote(file) + ", which the schema has no use for");
    }
    if (mapped->second.size() != record.bytes) {
      book.fail_damaged(manifest, std::format("it records {} bytes for {}, which has {}",
                                              record.bytes, quote(file), mapped->second.size()));
    }
  }
}

}  // namespace

void verify_folder(const PartitionBook& book) {
  verify_checksums(book);
  verify_sizes(book, file_names::kManifest, book.manifest().files);
  for (const uint32_t part : book.held()) {
    verify_sizes(book, file_names::partition_manifest(part),
                 read_partition_manifest(book.folder(), book.manifest(), part).files);
  }
  for (uint32_t type = 0; type < book.schema().node_types.size(); ++type) verify_nodes(book, type);
  for (uint32_t relation = 0; relation < book.schema().relations.size(); ++relation)
    verify_edges(book, relation);
}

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

void fail_disagreement(const PartitionBook& book, const std::string& file, const std::string& other,
                       const std::string& complaint) {
  fail(ErrorCode::kDamagedData, "{} or {} is damaged: {}", quote(book.folder() + "/" + file),
       quote(book.folder() + "/" + other), complaint);
}

}  // namespace graphfeed
