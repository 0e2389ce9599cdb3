#include "graphfeed/partitioner/readers/text_table.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <future>
#include <thread>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/banner.h"
#include "graphfeed/partitioner/readers/block_reader.h"
#include "graphfeed/partitioner/readers/cells.h"

namespace graphfeed {
namespace {

// What a block may take while it is parsed.
constexpr uint64_t kBlockMemory = 24 * kMiB;

// In the fewest bytes that hold them exactly.
Cells keep_numbers(std::span<int64_t> numbers, DType dtype, std::vector<int64_t> shape,
                   const std::shared_ptr<ScratchFile>& file) {
  Cells cells{.from_text = true};
  const auto pack = [&]<typename Narrow>(Narrow) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      const auto narrow = static_cast<Narrow>(numbers[i]);
      std::memcpy(reinterpret_cast<std::byte*>(numbers.data()) + i * sizeof(Narrow), &narrow,
                  sizeof(Narrow));
    }
  };
  if (dtype == DType::kBool) {
    pack(uint8_t{});
  } else if (dtype == DType::kInt64) {
    uint64_t bits = 0;
    for (const int64_t number : numbers) bits |= number < 0 ? ~number : number;
    cells.fits_float32 = bits >> FLT_MANT_DIG == 0;
    cells.fits_float64 = bits >> DBL_MANT_DIG == 0;
    if (bits >> 31 == 0) {
      dtype = DType::kInt32;
      pack(int32_t{});
    }
  } else {
    // Beyond 2^24 a number is more likely a time or a count than a measurement, and rounding would
    // spoil it.
    cells.fits_float32 = std::ranges::none_of(numbers, [](int64_t bits) {
      const double size = std::abs(std::bit_cast<double>(bits));
      return (size > 0x1p24 && size <= DBL_MAX) || (size > 0 && size < FLT_MIN);
    });
  }
  const uint64_t offset =
      file->append(std::as_bytes(numbers).first(numbers.size() * size_of(dtype)));
  cells.rows = rows_in(file, offset, dtype, std::move(shape));
  return cells;
}

// One block, parsed on a thread of its own. Strings are left for the caller, to number in order.
struct ParsedBlock {
  ParsedBlock(Block taken, const Dialect& dialect, const std::vector<ColumnRequest>& requests,
              bool by_position, const std::shared_ptr<ScratchFile>& file)
      : block(std::move(taken)), parser(dialect, requests), kept(requests.size()) {
    parser.parse(block.rows(), by_position, block.is_last);
    for (size_t i = 0; i < requests.size() && !parser.error; ++i) {
      if (requests[i].strings) continue;
      std::vector shape{static_cast<int64_t>(parser.rows), std::ssize(requests[i].columns)};
      BlockCells& cells = parser.cells[i];
      const auto numbers = std::span(cells.numbers).first(shape[0] * shape[1]);
      if (shape[1] == 1) shape.pop_back();
      kept[i] = keep_numbers(numbers, cells.dtype.value_or(DType::kInt64), shape, file);
    }
  }

  Block block;
  BlockParser parser;
  std::vector<Cells> kept;
};

class TextTable : public InputTable {
 public:
  TextTable(std::string path, TextLayout layout, std::optional<uint64_t> declared_rows)
      : path_(std::move(path)),
        layout_(std::make_shared<TextLayout>(std::move(layout))),
        declared_rows_(declared_rows) {
    columns = layout_->columns;
    numbered_first_row = layout_->numbered_first_row;
  }

  std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                          Workspace& workspace) override {
    pieces_.resize(requests.size());
    within(label, [&] { read_blocks(requests, workspace); });
    if (declared_rows_.value_or(rows_) != rows_)
      refuse("{} has {} entries, and declares {}", label, rows_, *declared_rows_);
    if (comments_ > 0)
      workspace.note(std::format("{}: lines left out as comments: {}", label, comments_));
    if (headers_ > 0)
      workspace.note(
          std::format("{}: lines left out as repeats of the header: {}", label, headers_));
    std::vector<Cells> joined(pieces_.size());
    std::ranges::transform(std::exchange(pieces_, {}), joined.begin(), join_cells);
    return joined;
  }

 private:
  void read_blocks(const std::vector<ColumnRequest>& requests, Workspace& workspace) {
    BlockReader reader(path_, *layout_);
    workspace.begin("reading " + label, reader.stream().size());
    const uint64_t most_at_once = std::clamp<uint64_t>(workspace.spare_memory() / 2 / kBlockMemory,
                                                       1, std::thread::hardware_concurrency() + 2);
    std::deque<std::future<std::unique_ptr<ParsedBlock>>> running;
    uint64_t position = 0;
    while (auto block = reader.next()) {
      running.push_back(std::async(std::launch::async, [&, taken = std::move(*block)]() mutable {
        return std::make_unique<ParsedBlock>(std::move(taken), layout_->dialect, requests,
                                             rows_go_by_position, scratch);
      }));
      const uint64_t before = std::exchange(position, reader.stream().position());
      workspace.advance(position - before);
      if (running.size() < most_at_once) continue;
      collect(*running.front().get(), requests);
      running.pop_front();
    }
    for (auto& rest : running) collect(*rest.get(), requests);
  }

  void collect(ParsedBlock& parsed, const std::vector<ColumnRequest>& requests) {
    const BlockParser& parser = parsed.parser;
    const uint64_t first_line = layout_->lines_before_rows + lines_ + 1;
    if (parser.error) throw parser.error->within(std::format("line {}", first_line + parser.lines));
    for (size_t i = 0; i < requests.size(); ++i) {
      if (requests[i].strings)
        parsed.kept[i] = number_strings(parsed, i, *requests[i].strings, first_line);
      parsed.kept[i].rows.locator = [path = path_, layout = layout_, first = rows_](uint64_t row) {
        return locate(path, *layout, first + row);
      };
      pieces_[i].push_back(std::move(parsed.kept[i]));
    }
    rows_ += parser.rows;
    lines_ += parser.lines;
    comments_ += parser.comments;
    headers_ += parser.repeated_headers;
  }

  Cells number_strings(const ParsedBlock& parsed, size_t request, StringNumbering& numbering,
                       uint64_t first_line) const {
    std::vector<int64_t> numbers;
    try {
      for (const std::string_view string :
           std::span(parsed.parser.cells[request].strings).first(parsed.parser.rows))
        numbers.push_back(numbering.number(string));
    } catch (const Error& error) {
      BlockParser again(layout_->dialect, {});
      again.parse(parsed.block.rows(), false, false, numbers.size());
      throw error.within(std::format("line {}", first_line + again.lines));
    }
    return keep_numbers(numbers, DType::kInt64, {std::ssize(numbers)}, scratch);
  }

  std::string path_;
  std::shared_ptr<const TextLayout> layout_;
  std::optional<uint64_t> declared_rows_;
  std::vector<std::vector<Cells>> pieces_;  // Per request and block.
  uint64_t rows_ = 0;
  uint64_t lines_ = 0;
  uint64_t comments_ = 0;
  uint64_t headers_ = 0;
};

}  // namespace

std::unique_ptr<InputTable> open_text_table(const std::string& path, Purpose purpose,
                                            ReadingOptions options, const InputTable* first) {
  TextStream stream(path);
  std::string sample;
  // Even a table of very long rows should show a few.
  bool more = true;
  while (more && sample.size() < kLongestRow && std::ranges::count(sample, '\n') < 16)
    more = stream.read_more(sample);
  if (std::string next; more && stream.read_more(next)) sample.resize(sample.rfind('\n') + 1);

  const std::optional<Banner> banner = read_banner(sample);
  if (banner) {
    if (purpose != Purpose::kEdges) refuse("a {} file can only give edges", banner->format);
    options.separator = options.separator.value_or(' ');
    options.skip_rows = options.skip_rows.value_or(banner->lines);
    options.header = false;
  }
  TextLayout layout = infer_layout(sample, purpose, options, first);
  if (banner && banner->rows && layout.columns.size() != banner->names.size())
    refuse("its entries have {} fields, and its first line calls for {}", layout.columns.size(),
           banner->names.size());
  for (size_t i = 0; banner && i < std::min(layout.columns.size(), banner->names.size()); ++i)
    layout.columns[i].name = banner->names[i];

  const std::string form =
      std::format("{}{}{}", stream.is_compressed() ? "gzip, " : "",
                  stream.is_utf16() ? "UTF-16, " : "", banner ? banner->format : layout.form);
  auto table =
      std::make_unique<TextTable>(path, std::move(layout), banner ? banner->rows : std::nullopt);
  table->form = form;
  if (banner) table->declared = banner->declared;
  return table;
}

}  // namespace graphfeed
