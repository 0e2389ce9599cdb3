// Overwrites parts of a folder's arrays, and uses it. An error must name a file that was damaged.

#include <array>
#include <bit>
#include <cstring>

#include "book_uses.h"
#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/verify.h"
#include "small_folder.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

struct WritableArray {
  bool is_changed() const { return !std::ranges::equal(memory.bytes(), intact); }

  std::string name;
  std::string label;
  Mapping memory;
  std::vector<std::byte> intact;
};

// Opening reads no array, so the books stay open while the files change under them.
struct Subject {
  explicit Subject(const FolderShape& shape) : folder(shape) {
    guard_arrays(whole);
    guard_arrays(partial);
    for (const auto& [name, array] : whole.arrays().all()) {
      // Only rows that nothing interprets are so long.
      if (array.size() == 0 || array.size() > kPiecePage) continue;
      arrays.push_back({name,
                        whole.arrays().label(name),
                        make_writable(name, array),
                        {array.bytes().begin(), array.bytes().end()}});
    }
  }

  Mapping make_writable(const std::string& name, const Mapping& array) const {
    const std::vector<Piece> pieces = whole.arrays().pieces_of(name);
    if (pieces.size() > 1) {
      // Short pieces are joined in a copy, which a change of their files would not reach.
      array.allow_writing();
      return array;
    }
    const auto& [file, offset, bytes, checksum] = pieces.front();
    return Mapping::shared(folder.open_for_writing(file), 0, offset + bytes).slice(offset, bytes);
  }

  SmallFolder folder;
  PartitionBook whole{folder.path()};
  PartitionBook partial{folder.path(), std::vector<uint32_t>{0}};
  std::vector<WritableArray> arrays;
};

// Values that are nearly right get furthest, so most changes are small.
void damage(std::span<std::byte> bytes, Input& input) {
  static constexpr std::array<uint64_t, 5> kWidths{8, 4, 8, 2, 1};
  const uint64_t width = std::min(input.one_of(kWidths), std::bit_floor(bytes.size()));
  const uint64_t count = bytes.size() / width;
  const uint64_t first = input.below(count);
  uint64_t value = 0;
  std::memcpy(&value, &bytes[(input.flag() ? input.below(count) : first) * width], width);
  const uint32_t change = input.below(4);
  if (change == 1) value += input.number<int8_t>();
  if (change == 2) value ^= uint64_t{1} << input.below(8 * width);
  if (change == 3) value = input.number<uint64_t>();
  const uint64_t end = first + 1 + (input.flag() ? input.below(count - first) : 0);
  for (uint64_t i = first; i < end; ++i) std::memcpy(&bytes[i * width], &value, width);
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool explains(const Error& error, const WritableArray& array) {
  // A bad weight or time cannot be told from one that the user gave.
  if (error.code() == ErrorCode::kInvalidArgument) {
    return has(array.name, ".feature") &&
           (has(error.what(), "weight: ") || has(error.what(), "time: "));
  }
  if (error.code() != ErrorCode::kDamagedData) return false;
  // Nobody can say which partition's set has lost an ID.
  if (has(array.name, ".id_set") && has(error.what(), "no partition has")) return true;
  return has(error.what(), array.label);
}

void check_verify(const PartitionBook& book, const std::vector<WritableArray*>& damaged) {
  try {
    verify_folder(book);
    expect(std::ranges::none_of(damaged, &WritableArray::is_changed), "verify finds any change");
  } catch (const Error& error) {
    const auto is_named = [&](const WritableArray* array) {
      return array->is_changed() && has(error.what(), array->name);
    };
    expect(std::ranges::any_of(damaged, is_named), "verify names a changed array", error.what());
  }
}

Subject& choose_subject(Input& input) {
  static std::array<Subject, 6> quick{
      Subject({}),
      Subject({.wide_indexes = true}),
      Subject({.format_1 = true}),
      Subject({.sparse = true}),
      Subject({.appended = true}),
      Subject({.wide_indexes = true, .sparse = true, .appended = true})};
  static std::array<Subject, 3> slow{Subject({.with_hub = true}),
                                     Subject({.wide_indexes = true, .with_hub = true}),
                                     Subject({.with_hub = true, .appended = true})};
  return input.below(8) == 7 ? input.one_of(slow) : input.one_of(quick);
}

}  // namespace

std::vector<std::string> make_seeds() {
  std::vector<std::string> seeds(2000);
  for (size_t i = 0; i < seeds.size(); ++i) seeds[i] = noise(i, 200);
  return seeds;
}

void run(Input input) {
  Subject& subject = choose_subject(input);
  // The cache choice and verifying are slow, so they get fewer turns.
  const bool is_partial = input.below(64) == 63;
  const uint32_t verifying = input.below(16);
  const PartitionBook& book = is_partial ? subject.partial : subject.whole;

  std::vector<WritableArray*> damaged(input.below(6));
  for (WritableArray*& array : damaged) {
    array = &input.one_of(subject.arrays);
    damage(array->memory.bytes(), input);
  }
  if (verifying == 15) check_verify(subject.whole, damaged);
  const bool is_verified = verifying >= 12 && has_sound_arrays(book);
  try {
    is_partial ? use_partial_book(book, input) : use_whole_book(book, input);
  } catch (const Error& error) {
    expect(!is_verified || error.code() != ErrorCode::kDamagedData,
           "verify finds all damage that a use does", error.what());
    expect(std::ranges::any_of(damaged, [&](auto* array) { return explains(error, *array); }),
           "the error names a damaged array and its file", error.what());
  }
  for (WritableArray* array : damaged) std::ranges::copy(array->intact, array->memory.data());
}

}  // namespace graphfeed::fuzz
