#include "graphfeed/partitioner/readers/string_numbering.h"

#include <algorithm>
#include <mutex>
#include <shared_mutex>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/string_table.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

using Entry = StringTable::Entry;
constexpr const char* kWhat = StringTable::kWhat;

// Most comparisons are settled by the first bytes that not all strings share, with no cache miss.
struct SortKey {
  bool operator<(const SortKey& other) const {
    return start != other.start ? start < other.start : entry->text() < other.entry->text();
  }

  uint64_t start;
  const Entry* entry;
};

LargeVector<SortKey> sort_strings(const StringTable& table, const Workspace& workspace) {
  std::optional<std::string_view> shared;
  table.for_each([&](const Entry& entry) {
    const std::string_view so_far = shared.value_or(entry.text());
    shared = {so_far.begin(), std::ranges::mismatch(so_far, entry.text()).in1};
  });
  auto sorted = workspace.allocate<SortKey>(table.count(), kWhat);
  table.for_each([&](const Entry& entry) {
    uint64_t start = 0;
    entry.text().copy(reinterpret_cast<char*>(&start), sizeof(start), shared->size());
    sorted[entry.number] = {__builtin_bswap64(start), &entry};
  });
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

}  // namespace

class StringNumbering::Table : public StringTable {
 public:
  using StringTable::StringTable;

  std::shared_mutex mutex;
};

StringNumbering::StringNumbering(const Workspace& workspace, uint64_t most_bytes,
                                 std::string complaint)
    : workspace_(workspace),
      room_(most_bytes),
      complaint_(std::move(complaint)),
      table_(std::make_unique<Table>(workspace)),
      final_numbers_(std::make_shared<LargeVector<int64_t>>()) {}

StringNumbering::~StringNumbering() = default;

void StringNumbering::check_new(std::string_view string, uint64_t row) {
  if (!is_utf8(string)) {
    throw CellError(row,
                    std::string("the text is not UTF-8; save the file in that encoding") +
                        (string.size() == 16
                             ? ", or, if it is a UUID, give the column that type or make it text"
                             : ""));
  }
  if (doubts_missing_marks_ && (is_missing_mark(string) || string == "nan" || string == "NaN") &&
      string.size() > 1) {
    throw CellError(row, quote(string) +
                             " could be an ID or a missing value; if it is an ID, give --ids "
                             "string, and otherwise --missing with it and --dangling drop");
  }
  if (closed_) throw CellError(row, quote(string) + " " + complaint_);
  if (string.size() + sizeof(uint64_t) > room_) throw CellError(row, complaint_);
  if (string.size() > StringTable::kLongest) throw CellError(row, "the text is over 16 MiB");
  room_ -= string.size() + sizeof(uint64_t);
}

std::vector<int64_t> StringNumbering::number(const std::vector<std::string_view>& strings,
                                             bool may_be_unknown) {
  // Few enough that the slots of new strings are still cached when they are added.
  constexpr size_t kAtOnce = 4096;
  std::vector<int64_t> numbers(strings.size());
  for (size_t first = 0; first < strings.size(); first += kAtOnce) {
    const size_t count = std::min(kAtOnce, strings.size() - first);
    {
      const std::shared_lock reading(table_->mutex);
      table_->find_all(std::span(strings).subspan(first, count), &numbers[first]);
    }
    std::unique_lock writing(table_->mutex, std::defer_lock);
    for (size_t row = first; row < first + count; ++row) {
      if (!strings[row].data()) {
        numbers[row] = -1;
      } else if (numbers[row] < 0 && !(closed_ && may_be_unknown)) {
        if (!writing) writing.lock();
        numbers[row] = table_->find(strings[row]);
        if (numbers[row] >= 0) continue;
        check_new(strings[row], row);
        numbers[row] = table_->add(strings[row]);
      }
    }
  }
  return numbers;
}

std::optional<int64_t> StringNumbering::find(std::string_view string) const {
  const int64_t number = table_->find(string);
  return number < 0 ? std::nullopt : std::optional(number);
}

void StringNumbering::close(std::string complaint) {
  if (!std::exchange(closed_, true)) complaint_ = std::move(complaint);
}

std::optional<std::string> StringNumbering::find_lookalike(
    const std::function<std::string(std::string_view)>& compose) const {
  // The first byte of U+0300. No character below that one is changed by composing.
  constexpr uint8_t kFirstCombining = 0xCC;
  StringTable composed_forms(workspace_);
  std::optional<std::string> found;
  table_->for_each([&](const Entry& entry) {
    const std::string_view text = entry.text();
    if (found || std::ranges::all_of(text, [](uint8_t byte) { return byte < kFirstCombining; }))
      return;
    const std::string composed = compose(text);
    if (composed == text || composed.size() > StringTable::kLongest) return;
    if (find(composed) || composed_forms.find(composed) >= 0) found = composed;
    if (!found) composed_forms.add(composed);
  });
  return found;
}

Rows StringNumbering::renumbered(const Rows& rows) const {
  return map_integers(cast(rows, DType::kInt64), [numbers = final_numbers_](int64_t first) {
    return first < 0 ? first : (*numbers)[first];
  });
}

StringsInput StringNumbering::finish() {
  const std::unique_ptr<Table> table = std::move(table_);
  table->free_slots();
  const LargeVector<SortKey> sorted = sort_strings(*table, workspace_);
  *final_numbers_ = workspace_.allocate<int64_t>(sorted.size(), kWhat);
  auto offsets = workspace_.allocate<uint64_t>(sorted.size() + 1, kWhat);
  const auto bytes = workspace_.scratch_file();
  std::string page;
  for (size_t i = 0; i < sorted.size(); ++i) {
    prefetch(sorted[std::min(i + 16, sorted.size() - 1)].entry);
    const Entry& entry = *sorted[i].entry;
    (*final_numbers_)[entry.number] = static_cast<int64_t>(i);
    offsets[i + 1] = offsets[i] + entry.size;
    page += entry.text();
    if (page.size() < kMiB && i + 1 < sorted.size()) continue;
    bytes->append(std::as_bytes(std::span(page)));
    page.clear();
  }
  const auto write_offsets = [&](const ByteSink& sink) { sink(std::as_bytes(std::span(offsets))); };
  return {spool(workspace_, DType::kUInt64, {std::ssize(offsets)}, write_offsets),
          rows_in(bytes, 0, DType::kUInt8, {static_cast<int64_t>(offsets.back())})};
}

std::vector<std::string> to_vector(const StringsInput& strings, const Workspace& workspace) {
  const auto offsets = workspace.load<uint64_t>(strings.offsets, kWhat);
  const auto bytes = workspace.load<char>(strings.bytes, kWhat);
  std::vector<std::string> list;
  for (size_t i = 0; i + 1 < offsets.size(); ++i)
    list.emplace_back(bytes.data() + offsets[i], offsets[i + 1] - offsets[i]);
  return list;
}

bool is_missing_mark(std::string_view text) {
  constexpr std::array<std::string_view, 13> kMarks{
      "", "-", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaT", "null", "NULL", "None", "\\N"};
  return std::ranges::count(kMarks, text) > 0;
}

}  // namespace graphfeed
