// Replaces one manifest of one version, and opens that version. If that succeeds, it uses the
// folder, since a manifest that fits the files' sizes can still be wrong about them.

#include <unistd.h>

#include <array>
#include <cctype>

#include "book_uses.h"
#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "small_folder.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

// A version's ID is new in each process. Inputs have this in its place, so they can be kept.
constexpr std::string_view kAnyPartitioning = "$partitioning";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  const size_t place = text.find(from);
  return place == std::string::npos ? text : text.replace(place, from.size(), to);
}

// A manifest that an input may replace.
struct Place {
  void write(const std::string& text) const {
    const UniqueFd descriptor = folder->open_for_writing(file);
    write_all(descriptor, std::as_bytes(std::span(text)), file);
    expect(ftruncate(descriptor.get(), static_cast<off_t>(text.size())) == 0, "a file can be cut");
  }

  const SmallFolder* folder;
  std::string file;
  std::optional<uint64_t> version;  // Unless it is the newest.
  std::string partitioning = read_manifest(folder->path(), version).partitioning_id;
  std::string intact = read_file(folder->path() + "/" + file);
};

std::vector<Place> list_places() {
  static const std::array kFolders{SmallFolder({}), SmallFolder({.format_1 = true}),
                                   SmallFolder({.sparse = true}), SmallFolder({.appended = true}),
                                   SmallFolder({.with_hub = true, .appended = true})};
  std::vector<Place> places;
  for (const SmallFolder& folder : kFolders) {
    const uint64_t newest = read_manifest(folder.path()).version();
    places.push_back({&folder, file_names::kManifest});
    places.push_back({&folder, file_names::partition_manifest(0, newest)});
    if (newest > 1)
      places.push_back({&folder, file_names::earlier_manifest(newest - 1), newest - 1});
  }
  return places;
}

const std::vector<Place>& places() {
  static const std::vector<Place> kPlaces = list_places();
  return kPlaces;
}

// Link loaders look up an edge's ends, swapped, in its reverse.
void check_reverses(const Schema& schema) {
  for (const RelationSchema& relation : schema.relations) {
    if (!relation.reverse) continue;
    const RelationSchema& reverse = schema.relations[*relation.reverse];
    expect(reverse.source_type == relation.destination_type &&
               reverse.destination_type == relation.source_type,
           "a reverse joins the same types the other way");
  }
}

void open_and_use(const Place& place, bool is_intact, Input choices) {
  const std::string& folder = place.folder->path();
  std::optional<PartitionBook> book;
  bool is_verified = false;
  try {
    const bool whole = choices.flag();
    book.emplace(folder, whole ? std::nullopt : std::optional(std::vector<uint32_t>{0}),
                 place.version);
    guard_arrays(*book);
    check_reverses(book->schema());
    const uint32_t verifying = choices.below(8);
    if (verifying == 0) verify_folder(*book);
    is_verified = verifying < 3 && has_sound_arrays(*book);
    if (!whole) return use_partial_book(*book, choices);
    for (int use = 0; use < 4; ++use) use_whole_book(*book, choices);
  } catch (const Error& error) {
    expect(!is_intact, "an intact folder can be used", error.what());
    expect(!is_verified || error.code() != ErrorCode::kDamagedData,
           "verify finds all damage that a use does", error.what());
    // An open book may refuse a use, as when a feature has another dtype.
    expect(book || std::string_view(error.what()).find(folder) != std::string_view::npos,
           "an error on opening names a file", error.what());
  }
}

std::string as_input(const Place& place) {
  std::string text = replaced(place.intact, place.partitioning, kAnyPartitioning);
  std::erase_if(text, [](char each) { return each == ' ' || each == '\n'; });
  return text;
}

// A manifest that is wrong in one small number gets furthest, and mutation seldom makes one.
void add_near_misses(const std::string& seed, std::vector<std::string>& seeds) {
  for (size_t i = 3; i + 1 < seed.size(); ++i) {
    if (seed[i - 1] != ':' || !std::isdigit(seed[i]) || seed[i + 1] != ',') continue;
    for (const char digit : {'0', '1', '2'}) {
      seeds.push_back(seed);
      seeds.back()[1] = static_cast<char>(seeds.size());
      seeds.back()[i] = digit;
    }
  }
}

}  // namespace

std::vector<std::string> make_seeds() {
  std::vector<std::string> seeds;
  for (size_t choice = 0; choice < places().size(); ++choice) {
    const std::string text = as_input(places()[choice]);
    for (char key = 0; key < 16; ++key)
      seeds.push_back(std::string{static_cast<char>(choice), key} + text);
    add_near_misses(std::string(seeds.back()), seeds);
  }
  return seeds;
}

void run(Input input) {
  const Place& place = input.one_of(places());
  const std::string choices = noise(input.number<uint8_t>(), 600);
  const std::string text(input.rest());
  place.write(replaced(text, kAnyPartitioning, place.partitioning));
  open_and_use(place, text == as_input(place), Input(choices));
  place.write(place.intact);
}

}  // namespace graphfeed::fuzz
