#include "graphfeed/common/terms.h"

#include <format>

#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

// Options may come from a file or another process, so text with special characters is quoted.
std::string quote_unless_plain(const std::string& text) {
  const std::string quoted = quote(text);
  return quoted == '"' + text + '"' ? text : quoted;
}

std::string show(const LoaderTerms& terms, const std::string& name) {
  return terms.contains(name) ? quote_unless_plain(terms.at(name)) : "the default";
}

}  // namespace

std::string describe_differences(const LoaderTerms& ours, const LoaderTerms& theirs,
                                 const std::string& there) {
  LoaderTerms all = ours;
  all.insert(theirs.begin(), theirs.end());
  std::string text;
  for (const auto& [name, value] : all) {
    if (ours.contains(name) && theirs.contains(name) && theirs.at(name) == value) continue;
    text += std::format("{}{} is {} here and {} {}", text.empty() ? "" : "; ",
                        quote_unless_plain(name), show(ours, name), show(theirs, name), there);
  }
  return text;
}

}  // namespace graphfeed
