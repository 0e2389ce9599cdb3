#include "graphfeed/partitioner/readers/column_names.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view without_affixes(std::string_view word,
                                 std::initializer_list<std::string_view> affixes) {
  for (const std::string_view affix : affixes) {
    if (word.size() > affix.size() && word.ends_with(affix)) word.remove_suffix(affix.size());
    if (word.size() > affix.size() && word.starts_with(affix)) word.remove_prefix(affix.size());
  }
  return word;
}

}  // namespace

Meaning meaning_of(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower.starts_with("unnamed: ") || lower == "__index_level_0__") return Meaning::kRowNumber;
  std::string plain = lower;
  std::erase_if(
      plain, [](char c) { return std::string_view("_-.: #").find(c) != std::string_view::npos; });
  if (is_among(plain, {"id", "nid", "node", "nodeid", "nodeidx", "vertex", "vertexid"}))
    return Meaning::kId;

  const std::string_view stem =
      without_affixes(plain, {"idx", "id", "index", "name", "node", "vertex"});
  // "from_account" is an end, and "source_type" is not.
  const size_t gap = std::min(lower.find_first_of("_-."), lower.size());
  const auto is_attribute = [](std::string_view word) {
    return is_among(word,
                    {"weight", "w",         "time",     "timestamp", "ts",      "date",   "label",
                     "labels", "class",     "rel",      "relation",  "type",    "rating", "score",
                     "value",  "year",      "edge",     "eid",       "feature", "mask",   "split",
                     "part",   "partition", "category", "predicate", "port"});
  };
  const bool qualified =
      gap < lower.size() && !is_attribute(std::string_view(lower).substr(gap + 1));
  const auto names = [&](std::initializer_list<std::string_view> words) {
    return is_among(stem, words) ||
           (qualified && is_among(std::string_view(lower).substr(0, gap), words));
  };
  if (names({"src", "source", "from", "head", "subject", "sender"}) || plain == "startid")
    return Meaning::kSource;
  if (names({"dst", "dest", "destination", "target", "tgt", "to", "tail", "object", "receiver"}) ||
      plain == "endid")
    return Meaning::kDestination;
  if (is_attribute(stem)) return Meaning::kAttribute;
  if (is_among(plain, {"idx", "index"})) return Meaning::kIndex;
  if (lower.ends_with("_id") || lower.ends_with(" id") || name.ends_with("Id") ||
      name.ends_with("ID"))
    return Meaning::kSomeId;
  const bool usual = is_among(stem, {"user", "item", "name", "entity"}) ||
                     is_among(plain, {"node1", "node2", "nodea", "nodeb", "id1", "id2"});
  return usual ? Meaning::kEitherEnd : Meaning::kUnknown;
}

}  // namespace graphfeed
