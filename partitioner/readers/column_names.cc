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

bool is_attribute(std::string_view word) {
  return is_among(word,
                  {"weight", "w",         "time",     "timestamp", "ts",      "date",   "label",
                   "labels", "class",     "rel",      "relation",  "type",    "rating", "score",
                   "value",  "year",      "edge",     "eid",       "feature", "mask",   "split",
                   "part",   "partition", "category", "predicate", "port"});
}

bool is_measure(std::string_view word) {
  return is_among(word, {"bytes", "packets", "pkts", "count", "degree", "amount", "balance", "size",
                         "age", "lat", "latitude", "lon", "lng", "longitude", "x", "y", "rank"});
}

bool is_source(std::string_view word) {
  return is_among(word, {"src", "source", "from", "head", "subject", "sender"});
}

bool is_destination(std::string_view word) {
  return is_among(
      word, {"dst", "dest", "destination", "target", "tgt", "to", "tail", "object", "receiver"});
}

bool is_key(std::string_view word) {
  return is_among(word, {"id", "ids", "idx", "index", "key", "name", "node", "vertex", "uuid", "ip",
                         "addr", "address", "code"});
}

bool is_kind(std::string_view word) {
  return is_among(
      word, {"user",     "item",     "movie",   "film",  "product", "customer", "author",  "paper",
             "account",  "merchant", "book",    "song",  "track",   "artist",   "post",    "tag",
             "business", "drug",     "disease", "gene",  "protein", "patient",  "student", "course",
             "document", "word",     "actor",   "store", "card",    "device"});
}

// Words for a relationship between two things of the same kind.
bool is_role(std::string_view word) {
  return is_among(word,
                  {"friend",      "follower",  "followee", "followed", "following",    "follows",
                   "parent",      "child",     "citing",   "cited",    "reference",    "ref",
                   "neighbor",    "neighbour", "manager",  "payer",    "payee",        "buyer",
                   "seller",      "caller",    "callee",   "referrer", "recipient",    "contact",
                   "other",       "related",   "similar",  "left",     "right",        "start",
                   "end",         "origin",    "prev",     "previous", "next",         "peer",
                   "partner",     "trustor",   "trustee",  "rater",    "ratee",        "reply",
                   "first",       "second",    "in",       "out",      "coauthor",     "citation",
                   "supervisor",  "mentor",    "inviter",  "invitee",  "counterparty", "duplicate",
                   "replacement", "accessory"});
}

// Splits a name into lower-case words, so "userId" and "user_id" give the same result.
std::vector<std::string> words_in(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::vector<std::string> words(1);
  for (size_t i = 0; i < name.size(); ++i) {
    const bool is_letter = is_lower(name[i]) || is_upper(name[i]);
    if (!is_letter || (i > 0 && is_upper(name[i]) && is_lower(name[i - 1]))) words.emplace_back();
    if (is_letter) words.back() += lower_case(name.substr(i, 1));
  }
  std::erase(words, "");
  return words;
}

// Neo4j writes ":START_ID(Person)". Empty if there is none.
std::string_view id_space_in(std::string_view name) {
  const size_t open = name.find("ID(");
  return open == name.npos || !name.ends_with(')') ? ""
                                                   : name.substr(open + 3, name.size() - open - 4);
}

// The kind of thing that a name refers to, or empty if the name does not say.
std::string kind_named(std::string_view name) {
  if (!id_space_in(name).empty()) return std::string(id_space_in(name));
  std::vector<std::string> words = words_in(name);
  const bool is_id = !words.empty() && is_key(words.back());
  std::erase_if(words, [](const std::string& word) {
    return is_key(word) || is_source(word) || is_destination(word) || word.size() == 1;
  });
  if (words.empty() || std::ranges::any_of(words, is_role)) return "";
  return is_id || is_kind(words.back()) ? words.back() : "";
}

// What follows the first word, if anything does.
std::string_view qualifier_in(std::string_view lower) {
  return lower.substr(std::min(lower.find_first_of("_-."), lower.size() - 1) + 1);
}

}  // namespace

Meaning meaning_of(std::string_view name) {
  if (!id_space_in(name).empty()) name = name.substr(0, name.rfind('('));
  const std::string lower = lower_case(name);
  if (lower.empty()) return Meaning::kUnknown;
  if (lower.starts_with("unnamed: ") || lower == "__index_level_0__") return Meaning::kRowNumber;
  std::string plain = lower;
  std::erase_if(
      plain, [](char c) { return std::string_view("_-.: #~").find(c) != std::string_view::npos; });
  if (is_among(plain, {"id", "nid", "node", "nodeid", "nodeidx", "vertex", "vertexid"}) ||
      name.ends_with(":ID"))
    return Meaning::kId;

  const std::string_view stem =
      without_affixes(plain, {"idx", "id", "index", "name", "node", "vertex"});
  // "from_account" is an end, and "source_type" is not.
  const std::string_view qualifier = qualifier_in(lower);
  const bool qualified = !qualifier.empty() && !is_attribute(qualifier) && !is_measure(qualifier);
  const auto names = [&](auto is_end) {
    return is_end(stem) ||
           (qualified && is_end(lower.substr(0, lower.size() - qualifier.size() - 1)));
  };
  if (names(is_source) || plain == "startid" || name.ends_with(":START_ID"))
    return Meaning::kSource;
  if (names(is_destination) || plain == "endid" || name.ends_with(":END_ID"))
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

bool is_doubtful_end(std::string_view name) {
  const std::vector<std::string> words = words_in(name);
  return words.size() > 1 && id_space_in(name).empty() && !is_key(words.back()) &&
         !is_kind(words.back()) && !is_source(words.back()) && !is_destination(words.back());
}

bool are_named_as_pair(std::string_view one, std::string_view other) {
  if (one.size() == 1 && other.size() == 1) {
    return is_among(lower_case(std::string(one) += other),
                    {"uv", "ij", "ab", "xy", "ht", "st", "sd", "so", "ui", "pq", "mn", "01", "12"});
  }
  return one.size() > 1 && one.size() == other.size() &&
         one.starts_with(other.substr(0, other.size() - 1));
}

bool is_named_after(std::string_view name, std::string_view type) {
  const auto stem = [](std::string_view text) {
    std::vector<std::string> words = words_in(text);
    if (words.size() > 1 && is_key(words.back())) words.pop_back();
    std::string joined;
    for (const std::string& word : words) joined += word;
    if (joined.size() > 3 && joined.ends_with('s')) joined.pop_back();
    return joined;
  };
  return stem(type).size() > 1 && stem(name) == stem(type);
}

std::optional<Kinds> kinds_named(std::string_view one, std::string_view other) {
  const std::string first = kind_named(one);
  const std::string second = kind_named(other);
  if (first.empty() || second.empty() || first == second) return std::nullopt;
  return Kinds{first, second, is_kind(first) || is_kind(second) || !id_space_in(one).empty()};
}

bool is_label_name(std::string_view name) {
  const std::vector<std::string> words = words_in(name);
  return std::ranges::any_of(words, [&](const std::string& word) {
    return is_among(word, {"label", "labels", "class"}) ||
           (words.size() == 1 && is_among(word, {"y", "target"}));
  });
}

}  // namespace graphfeed
