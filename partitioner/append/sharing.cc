#include "graphfeed/partitioner/append/sharing.h"

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"

namespace graphfeed {
namespace {

// How many files of edges from earlier versions one partition may use.
constexpr size_t kMostSharedFiles = 32;

// Each piece takes two of a process's 65,530 mappings, and a process may hold all partitions of a
// few versions.
size_t most_pieces(const Manifest& manifest) {
  constexpr size_t kMostInAll = 8192;
  size_t features = 1;
  for (const NodeTypeSchema& type : manifest.schema.node_types) features += type.features.size();
  for (const RelationSchema& relation : manifest.schema.relations) {
    features += std::ranges::count_if(relation.features, [](const FeatureSchema& feature) {
      return feature.stored_row_bytes() > kLongestMovedRow;
    });
  }
  return std::clamp<size_t>(kMostInAll / (features * manifest.partition_count), 2, 32);
}

bool shares_its_file(const std::string& array) {
  return file_names::file_for(array, 1) != array + ".bin";
}

}  // namespace

Contents contents_of(const PartitionBook& book, std::optional<uint32_t> part) {
  const MappedArrays& arrays = book.arrays();
  const std::string prefix = part ? file_names::partition(*part) + "/" : "nodes";
  Contents contents;
  for (auto next = arrays.all().lower_bound(prefix);
       next != arrays.all().end() && next->first.starts_with(prefix); ++next) {
    for (const Piece& piece : arrays.pieces_of(next->first)) {
      if (piece.xxh3.empty()) verify_checksum(book, next->first);
      contents.arrays[next->first].push_back(piece);
      contents.files[piece.file] =
          book.manifest().format == 1 ? piece.bytes : arrays.listed().files.at(piece.file);
    }
  }
  return contents;
}

// Merges each last piece that is no larger than all that follows it. A row is then rewritten only
// about as often as its piece doubles in size.
ArrayWriter extend_array(FolderDraft& draft, const PartitionBook& book, const std::string& array,
                         uint64_t bytes) {
  auto& arrays = draft.contents_of(array).arrays;
  if (bytes == 0 || !arrays.contains(array) || arrays[array].size() < most_pieces(draft.manifest))
    return {draft, array, bytes, ArrayWriter::Mode::kExtend};
  std::vector<Piece>& pieces = arrays[array];
  uint64_t again = 0;
  for (; !pieces.empty() && (again == 0 || pieces.back().bytes <= again + bytes); pieces.pop_back())
    again += pieces.back().bytes;
  verify_checksum(book, array, pieces.size());
  if (pieces.empty()) draft.forget(array);
  ArrayWriter out(draft, array, again + bytes, ArrayWriter::Mode::kExtend);
  out.append(book.arrays().all().at(array).bytes().last(again));
  return out;
}

void gather_leftovers(FolderDraft& draft, const PartitionBook& book) {
  struct Use {
    uint64_t bytes = 0;
    std::vector<std::string> arrays;
  };
  for (Contents& contents : draft.parts) {
    std::map<std::string, Use> by_file;
    for (const auto& [array, pieces] : contents.arrays) {
      const Piece& piece = pieces.front();
      if (pieces.size() > 1 || !shares_its_file(array) ||
          piece.file == file_names::file_for(array, draft.manifest.version()))
        continue;
      by_file[piece.file].bytes += piece.bytes;
      by_file[piece.file].arrays.push_back(array);
    }
    std::vector<std::pair<std::string, Use>> files(by_file.begin(), by_file.end());
    std::ranges::stable_sort(files, std::greater(), [](auto& file) { return file.second.bytes; });
    for (size_t i = 0; i < files.size(); ++i) {
      const auto& [file, use] = files[i];
      // Alignment gaps between arrays do not count as waste.
      const uint64_t gaps = use.arrays.size() * kCacheLine + kPiecePage;
      if (i < kMostSharedFiles && 2 * use.bytes + gaps >= contents.files.at(file)) continue;
      for (const std::string& array : use.arrays) {
        verify_checksum(book, array);
        const Mapping& memory = book.arrays().all().at(array);
        ArrayWriter(draft, array, memory.size()).append(memory.bytes());
      }
    }
  }
}

}  // namespace graphfeed
