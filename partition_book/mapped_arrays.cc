#include "graphfeed/partition_book/mapped_arrays.h"

#include <sys/stat.h>
#include <unistd.h>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

std::string folder_in(const std::string& path) { return path.substr(0, path.find('/') + 1); }

std::string wrong_size(uint64_t bytes, uint64_t expected) {
  return std::format("it is {}: it has {} bytes and should have {}",
                     bytes < expected ? "cut short" : "too long", bytes, expected);
}

}  // namespace

void MappedArrays::add(const Contents& contents, const std::string& manifest) {
  manifests_[folder_in(manifest)] = manifest;
  listed_.files.insert(contents.files.begin(), contents.files.end());
  listed_.arrays.insert(contents.arrays.begin(), contents.arrays.end());
}

std::vector<Piece> MappedArrays::pieces_of(const std::string& array) const {
  const auto listed = listed_.arrays.find(array);
  const bool is_listed = listed != listed_.arrays.end();
  if (format_ > 1) return is_listed ? listed->second : std::vector<Piece>();
  // In format 1, an array is the whole file that is named after it.
  const uint64_t bytes = arrays_.at(array).size();
  if (bytes == 0) return {};
  return {{array + ".bin", 0, bytes, is_listed ? listed->second.front().xxh3 : ""}};
}

std::string MappedArrays::manifest_of(const std::string& array) const {
  const auto found = manifests_.find(folder_in(array));
  return found == manifests_.end() ? manifests_.at("") : found->second;
}

std::string MappedArrays::label(const std::string& array) const {
  const auto listed = listed_.arrays.find(array);
  if (format_ == 1) return quote(folder_ + "/" + array + ".bin");
  if (listed == listed_.arrays.end() || listed->second.size() > 1)
    return std::format("the array {} of {}", array, quote(folder_));
  const std::string& file = listed->second.front().file;
  const std::string path = quote(folder_ + "/" + file);
  return file.starts_with(array + ".") ? path : std::format("{} in {}", array, path);
}

void MappedArrays::fail_damaged_file(const std::string& file, const std::string& complaint) const {
  fail(ErrorCode::kDamagedData, "{} is damaged: {}", quote(folder_ + "/" + file), complaint);
}

UniqueFd MappedArrays::open(const std::string& file) {
  UniqueFd opened = open_for_reading(folder_ + "/" + file);
  struct stat status{};
  if (fstat(opened.get(), &status) != 0) fail_errno("cannot examine {}", quote(file));
  identities_[file] = {status.st_dev, status.st_ino};
  if (format_ > 1 && std::cmp_not_equal(status.st_size, listed_.files.at(file)))
    fail_damaged_file(file, wrong_size(status.st_size, listed_.files.at(file)));
  return opened;
}

const Mapping& MappedArrays::whole(const std::string& file) {
  if (const auto found = wholes_.find(file); found != wholes_.end()) return found->second;
  return wholes_[file] = regions_.emplace_back(file, Mapping::of_file(open(file))).memory;
}

// The pages where two pieces meet are private copies.
Mapping MappedArrays::join(const std::string& array, const std::vector<Piece>& pieces) {
  const uint64_t page = getpagesize();
  const uint64_t bytes = listed_.bytes_of(array);
  const uint64_t lead = pieces.front().offset % kHugePage;
  const Mapping memory = Mapping::reserved(saturating_add(lead, bytes));

  uint64_t start = lead;
  for (size_t i = 0; i < pieces.size(); start += pieces[i++].bytes) {
    const Piece& piece = pieces[i];
    const UniqueFd file = open(piece.file);
    const uint64_t end = start + piece.bytes;
    const auto copy = [&](uint64_t from, uint64_t to) {
      const Mapping own = memory.slice(from, to - from);
      own.allow_writing();
      read_at(file, piece.offset + (from - start), own.bytes(), folder_ + "/" + piece.file);
    };
    if (piece.bytes <= kPiecePage) {
      copy(start, end);
      continue;
    }
    if (piece.offset % kPiecePage != start % kPiecePage)
      fail_damaged_file(manifest_of(array), "a piece of " + quote(array) + " is misaligned");
    const uint64_t first = round_up(start, page);
    const uint64_t last = end / page * page;
    copy(start, first);
    copy(last, end);
    if (first == last) continue;
    regions_.emplace_back(piece.file, memory.slice(first, last - first))
        .memory.overlay(file, piece.offset + (first - start));
  }
  return memory.slice(lead, bytes);
}

const Mapping& MappedArrays::map(const std::string& array) {
  if (format_ == 1) return arrays_[array] = whole(array + ".bin");
  const std::vector<Piece> pieces = pieces_of(array);
  if (pieces.size() != 1) return arrays_[array] = pieces.empty() ? Mapping() : join(array, pieces);
  return arrays_[array] = whole(pieces[0].file).slice(pieces[0].offset, pieces[0].bytes);
}

const Mapping& MappedArrays::map(const std::string& array, uint64_t bytes) {
  if (format_ > 1 && listed_bytes(array) != bytes) {
    fail_damaged_file(manifest_of(array),
                      std::format("it lists {} bytes of {}, where the graph needs {}",
                                  listed_bytes(array), array, bytes));
  }
  const Mapping& memory = map(array);
  if (memory.size() != bytes) fail_damaged_file(array + ".bin", wrong_size(memory.size(), bytes));
  return memory;
}

}  // namespace graphfeed
