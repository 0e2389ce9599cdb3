#include "graphfeed/partitioner/readers/string_numbering.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/fields.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

constexpr const char* kWhat = "the distinct strings";

template <typename Visit>
void for_each_string(const StringsInput& strings, const Workspace& workspace, Visit visit) {
  const auto offsets = workspace.load<uint64_t>(strings.offsets, kWhat);
  const auto bytes = workspace.load<char>(strings.bytes, kWhat);
  const std::string_view text(bytes.data(), bytes.size());
  for (size_t i = 0; i + 1 < offsets.size(); ++i)
    visit(text.substr(offsets[i], offsets[i + 1] - offsets[i]));
}

}  // namespace

struct StringNumbering::Strings {
  using Entry = std::pair<std::string_view, int64_t>;

  boost::unordered_flat_map<std::string_view, int64_t, boost::hash<std::string_view>,
                            std::equal_to<>,
                            LargeAllocator<std::pair<const std::string_view, int64_t>>>
      numbers;
  std::deque<std::string> pages;  // None ever outgrows its first capacity.
};

StringNumbering::StringNumbering(const Workspace& workspace, uint64_t most_bytes,
                                 std::string complaint)
    : workspace_(workspace),
      room_(most_bytes),
      complaint_(std::move(complaint)),
      strings_(std::make_unique<Strings>()),
      final_numbers_(std::make_shared<LargeVector<int64_t>>()) {}

StringNumbering::~StringNumbering() = default;

std::string_view StringNumbering::keep(std::string_view string) {
  auto& pages = strings_->pages;
  if (pages.empty() || pages.back().capacity() - pages.back().size() < string.size()) {
    const uint64_t size = std::max(string.size(), pages.empty() ? 4 * kKiB : kMiB);
    workspace_.require(size, kWhat);
    pages.emplace_back().reserve(size);
  }
  const size_t start = pages.back().size();
  return std::string_view(pages.back() += string).substr(start);
}

int64_t StringNumbering::number(std::string_view string) {
  auto& numbers = strings_->numbers;
  if (const auto found = numbers.find(string); found != numbers.end()) return found->second;
  if (!is_utf8(string)) refuse("the text is not UTF-8; save the file in that encoding");
  if (doubts_missing_marks_ && (is_missing_mark(string) || string == "nan" || string == "NaN") &&
      string.size() > 1)
    refuse("{} could be an ID or a missing value; if it is an ID, give --ids string",
           quote(string));
  if (closed_) refuse("{} {}", quote(string), complaint_);
  if (string.size() + sizeof(uint64_t) > room_) refuse("{}", complaint_);
  room_ -= string.size() + sizeof(uint64_t);
  if (numbers.size() == numbers.max_load())
    workspace_.require(3 * sizeof(Strings::Entry) * numbers.size(), kWhat);
  return numbers.emplace(keep(string), std::ssize(numbers)).first->second;
}

void StringNumbering::close(std::string complaint) {
  closed_ = true;
  complaint_ = std::move(complaint);
}

Rows StringNumbering::renumbered(const Rows& rows) const {
  return map_integers(rows,
                      [numbers = final_numbers_](int64_t first) { return (*numbers)[first]; });
}

StringsInput StringNumbering::finish() {
  const std::unique_ptr<Strings> strings = std::move(strings_);
  auto sorted = workspace_.allocate<Strings::Entry>(strings->numbers.size(), kWhat);
  std::ranges::copy(strings->numbers, sorted.begin());
  strings->numbers = decltype(strings->numbers)();
  std::ranges::sort(sorted);

  *final_numbers_ = workspace_.allocate<int64_t>(sorted.size(), kWhat);
  auto offsets = workspace_.allocate<uint64_t>(sorted.size() + 1, kWhat);
  for (int64_t i = 0; i < std::ssize(sorted); ++i) {
    (*final_numbers_)[sorted[i].second] = i;
    offsets[i + 1] = offsets[i] + sorted[i].first.size();
  }
  const auto write_offsets = [&](const ByteSink& sink) { sink(std::as_bytes(std::span(offsets))); };
  const auto write_bytes = [&](const ByteSink& sink) {
    std::string page;
    for (const auto& entry : sorted) {
      page += entry.first;
      if (page.size() < kMiB && &entry != &sorted.back()) continue;
      sink(std::as_bytes(std::span(page)));
      page.clear();
    }
  };
  return {spool(workspace_, DType::kUInt64, {std::ssize(offsets)}, write_offsets),
          spool(workspace_, DType::kUInt8, {static_cast<int64_t>(offsets.back())}, write_bytes)};
}

std::vector<std::string> to_vector(const StringsInput& strings, const Workspace& workspace) {
  std::vector<std::string> list;
  for_each_string(strings, workspace, [&](std::string_view string) { list.emplace_back(string); });
  return list;
}

}  // namespace graphfeed
