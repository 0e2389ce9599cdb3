// Overwrites parts of a folder's arrays, and uses it. An error must name a file that was damaged.

#include <array>
#include <cstring>

#include "book_uses.h"
#include "graphfeed/common/error.h"
#include "small_folder.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

struct WritableArray {
  std::string name;
  Mapping memory;
  std::vector<std::byte> intact;
};

// Opening reads no array, so the books stay open while the files change under them.
struct Subject {
  Subject(bool wide_indexes, bool with_hub) : folder(wide_indexes, with_hub) {
    guard_arrays(whole);
    guard_arrays(partial);
    for (const auto& [name, array] : whole.files()) {
      if (array.size() < sizeof(uint64_t)) continue;
      arrays.push_back({name,
                        Mapping::shared(folder.open_for_writing(name), 0, array.size()),
                        {array.bytes().begin(), array.bytes().end()}});
    }
  }

  SmallFolder folder;
  PartitionBook whole{folder.path()};
  PartitionBook partial{folder.path(), std::vector<uint32_t>{0}};
  std::vector<WritableArray> arrays;
};

// Values that are nearly right get furthest, so most changes are small.
void damage(std::span<std::byte> bytes, Input& input) {
  static constexpr std::array<uint64_t, 4> kWidths{8, 4, 8, 1};
  const uint64_t width = input.one_of(kWidths);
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

bool explains(const Error& error, const std::string& file) {
  const auto has = [](std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  // A bad weight or time cannot be told from one that the user gave.
  if (error.code() == ErrorCode::kInvalidArgument) {
    return has(file, ".feature") && (has(error.what(), "weight: ") || has(error.what(), "time: "));
  }
  return error.code() == ErrorCode::kDamagedData && has(error.what(), file);
}

}  // namespace

std::vector<std::string> make_seeds() {
  std::vector<std::string> seeds(200);
  for (size_t i = 0; i < seeds.size(); ++i) seeds[i] = noise(i, 200);
  return seeds;
}

void run(Input input) {
  static std::array<Subject, 4> subjects{
      {{false, false}, {true, false}, {false, true}, {true, true}}};
  // The hubs and the cache choice are slow, so they get fewer turns.
  Subject& subject = subjects[input.below(2) + (input.below(8) == 7 ? 2 : 0)];
  const bool choose_cache = input.below(64) == 63;

  std::vector<WritableArray*> damaged(input.below(6));
  for (WritableArray*& array : damaged) {
    array = &input.one_of(subject.arrays);
    damage(array->memory.bytes(), input);
  }
  try {
    choose_cache ? use_partial_book(subject.partial, input) : use_whole_book(subject.whole, input);
  } catch (const Error& error) {
    expect(std::ranges::any_of(damaged, [&](auto* array) { return explains(error, array->name); }),
           "the error names a damaged file", error.what());
  }
  for (WritableArray* array : damaged) std::ranges::copy(array->intact, array->memory.data());
}

}  // namespace graphfeed::fuzz
