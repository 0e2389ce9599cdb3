#include "graphfeed/partition_book/verify.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/checksum.h"

namespace graphfeed {
namespace {

void verify_listing(const MappedArrays& arrays) {
  for (const auto& [array, pieces] : arrays.listed().arrays) {
    const auto complain = [&](const std::string& complaint) {
      arrays.fail_damaged_file(arrays.manifest_of(array), complaint);
    };
    const auto mapped = arrays.all().find(array);
    if (mapped == arrays.all().end())
      complain("it lists " + quote(array) + ", which the schema has no use for");
    if (mapped->second.size() != arrays.listed_bytes(array)) {
      complain(std::format("it records {} bytes for {}, which has {}", arrays.listed_bytes(array),
                           quote(pieces.front().file), mapped->second.size()));
    }
  }
}

void verify_pieces(const MappedArrays& arrays, const std::string& array, size_t skipped) {
  std::span<const std::byte> rest = arrays.all().at(array).bytes();
  const std::vector<Piece> pieces = arrays.pieces_of(array);
  for (size_t i = 0; i < pieces.size(); rest = rest.subspan(pieces[i++].bytes)) {
    if (i < skipped) continue;
    const std::string& file = pieces[i].file;
    if (pieces[i].xxh3.empty())
      arrays.fail_damaged_file(file, "its manifest has no checksum for it");
    Checksum checksum;
    checksum.add(rest.first(pieces[i].bytes));
    if (checksum.to_hex() == pieces[i].xxh3) continue;
    arrays.fail_damaged_file(file, std::format("its checksum{} is not the one in its manifest",
                                               file.starts_with(array) ? "" : " of " + array));
  }
}

}  // namespace

void verify_folder(const PartitionBook& book) {
  verify_checksums(book);
  verify_listing(book.arrays());
  const uint32_t types = book.schema().node_types.size();
  for (uint32_t type = 0; type < types; ++type) verify_nodes(book, type);
  for (uint32_t relation = 0; relation < book.schema().relations.size(); ++relation)
    verify_edges(book, relation);
  for (uint32_t type = 0; type < types; ++type) verify_relation_lists(book, type);
}

void verify_checksums(const PartitionBook& book, const PartitionBook* verified) {
  const auto same = [](const Piece& one, const Piece& other) {
    return one.file == other.file && one.offset == other.offset && one.xxh3 == other.xxh3;
  };
  for (const auto& [array, memory] : book.arrays().all()) {
    size_t skipped = 0;
    if (verified && verified->arrays().all().contains(array)) {
      const std::vector<Piece> own = book.arrays().pieces_of(array);
      const std::vector<Piece> known = verified->arrays().pieces_of(array);
      skipped = std::ranges::mismatch(own, known, same).in1 - own.begin();
    }
    verify_pieces(book.arrays(), array, skipped);
  }
}

void verify_checksum(const PartitionBook& book, const std::string& array, size_t first_piece) {
  if (book.arrays().all().contains(array)) verify_pieces(book.arrays(), array, first_piece);
}

template <typename T>
void verify_below(const PartitionBook& book, const std::string& array, std::span<const T> values,
                  uint64_t bound) {
  const auto wrong = std::ranges::find_if(values, [&](T value) { return value >= bound; });
  if (wrong == values.end()) return;
  book.fail_damaged(array, std::format("entry {} is {} (valid: below {})", wrong - values.begin(),
                                       *wrong, bound));
}

template void verify_below(const PartitionBook&, const std::string&, std::span<const uint32_t>,
                           uint64_t);
template void verify_below(const PartitionBook&, const std::string&, std::span<const uint64_t>,
                           uint64_t);

void fail_disagreement(const PartitionBook& book, const std::string& array,
                       const std::string& other, const std::string& complaint) {
  fail(ErrorCode::kDamagedData, "{} or {} is damaged: {}", book.arrays().label(array),
       book.arrays().label(other), complaint);
}

}  // namespace graphfeed
