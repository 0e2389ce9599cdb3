// Replaces graph.json or a part.json, and opens the folder. If that succeeds, it uses the folder,
// since a manifest that fits the files' sizes can still be wrong about them.

#include <unistd.h>

#include <cctype>

#include "book_uses.h"
#include "graphfeed/common/error.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "small_folder.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

// The partitioning's ID is new in each process. Inputs have this in its place, so they can be kept.
constexpr std::string_view kAnyPartitioning = "$partitioning";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  const size_t place = text.find(from);
  return place == std::string::npos ? text : text.replace(place, from.size(), to);
}

struct Subject {
  void write(const std::string& file, const std::string& text) const {
    const UniqueFd descriptor = folder.open_for_writing(file);
    write_all(descriptor, std::as_bytes(std::span(text)), file);
    expect(ftruncate(descriptor.get(), static_cast<off_t>(text.size())) == 0, "a file can be cut");
  }

  SmallFolder folder{false, false};
  std::string partitioning = read_manifest(folder.path()).partitioning_id;
  std::string graph = read_file(folder.path() + "/" + file_names::kManifest);
  std::string part = read_file(folder.path() + "/" + file_names::partition_manifest(0));
};

const Subject& subject() {
  static const Subject kSubject;
  return kSubject;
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

void open_and_use(const std::string& folder, Input choices) {
  std::optional<PartitionBook> book;
  try {
    const bool whole = choices.flag();
    book.emplace(folder, whole ? std::nullopt : std::optional(std::vector<uint32_t>{0}));
    guard_arrays(*book);
    check_reverses(book->schema());
    if (choices.below(8) == 0) verify_checksums(*book);
    if (!whole) return use_partial_book(*book, choices);
    for (int use = 0; use < 4; ++use) use_whole_book(*book, choices);
  } catch (const Error& error) {
    // An open book may refuse a use, as when a feature has been renamed.
    expect(book || std::string_view(error.what()).find(folder) != std::string_view::npos,
           "an error on opening names a file", error.what());
  }
}

}  // namespace

std::vector<std::string> make_seeds() {
  std::vector<std::string> seeds;
  for (const bool of_graph : {false, true}) {
    std::string text = replaced(of_graph ? subject().graph : subject().part, subject().partitioning,
                                kAnyPartitioning);
    std::erase_if(text, [](char each) { return each == ' ' || each == '\n'; });
    for (char key = 0; key < 8; ++key)
      seeds.push_back(std::string{static_cast<char>(of_graph), key} + text);
  }
  // A manifest that is wrong in one small number gets furthest, and mutation seldom makes one.
  const std::string graph = seeds.back();
  for (size_t i = 3; i + 1 < graph.size(); ++i) {
    if (graph[i - 1] != ':' || !std::isdigit(graph[i]) || graph[i + 1] != ',') continue;
    for (const char digit : {'0', '1', '2'}) {
      seeds.push_back(graph);
      seeds.back()[1] = static_cast<char>(seeds.size());
      seeds.back()[i] = digit;
    }
  }
  return seeds;
}

void run(Input input) {
  const bool of_graph = input.flag();
  const std::string choices = noise(input.number<uint8_t>(), 600);
  const std::string file = of_graph ? file_names::kManifest : file_names::partition_manifest(0);
  subject().write(file,
                  replaced(std::string(input.rest()), kAnyPartitioning, subject().partitioning));
  open_and_use(subject().folder.path(), Input(choices));
  subject().write(file, of_graph ? subject().graph : subject().part);
}

}  // namespace graphfeed::fuzz
