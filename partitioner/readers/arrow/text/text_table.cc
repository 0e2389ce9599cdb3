#include "graphfeed/partitioner/readers/arrow/text/text_table.h"

#include <arrow/array.h>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/arrow_io.h"
#include "graphfeed/partitioner/readers/arrow/plain_columns.h"
#include "graphfeed/partitioner/readers/arrow/text/banner.h"
#include "graphfeed/partitioner/readers/arrow/text/block_columns.h"

namespace graphfeed {
namespace {

struct TextFile {
  std::shared_ptr<const DiskFile> file;
  std::string label;
  TextLayout layout;
  bool by_position = false;
};

// Line numbers are needed only for errors and are slow to count, so this rereads the file for them.
class BlockOrigin : public Origin {
 public:
  BlockOrigin(std::shared_ptr<const TextFile> text, uint64_t block)
      : text_(std::move(text)), block_(block) {
    is_text = true;
    decimal = text_->layout.dialect.decimal;
  }

  // `find` gives a byte offset in the block.
  template <typename Find>
  uint64_t line_at(Find find) const {
    BlockReader reader(text_->file, text_->layout);
    uint64_t line = text_->layout.lines_before_rows + 1;
    for (uint64_t i = 0; i < block_; ++i) line += count_lines(reader.next().value().text);
    const Block block = reader.next().value();
    return line + count_lines(std::string_view(block.text).substr(0, find(block)));
  }
  uint64_t line_at_byte(size_t place) const {
    return line_at([&](const Block&) { return place; });
  }

  std::string where(uint64_t row) const override {
    return std::format("line {} of {}", line_of(row), text_->label);
  }
  Error error_at(uint64_t row, size_t column, const Error& cause) const override {
    const std::string_view message = cause.what();
    const size_t advice = std::min(message.find("; "), message.size());
    return {cause.code(),
            std::format("{}: line {}: {} (column {}){}", text_->label, line_of(row),
                        message.substr(0, advice), column + 1, message.substr(advice))};
  }

 private:
  uint64_t line_of(uint64_t row) const {
    return line_at([&](const Block& block) {
      const auto starts = tidy(block, text_->layout.dialect, text_->by_position).row_starts;
      return row < starts.size() ? starts[row] : block.text.size();
    });
  }

  std::shared_ptr<const TextFile> text_;
  uint64_t block_;
};

// Stray quotes, or an encoding with no byte order mark, would otherwise create bogus IDs.
void refuse_control_characters(const arrow::Array& ids) {
  const auto& strings = static_cast<const arrow::BinaryArray&>(ids);
  const auto has_control = [](std::string_view text) {
    bool found = false;
    for (const char c : text) found |= c == '\n' || c == '\0';
    return found;
  };
  if (!has_control({reinterpret_cast<const char*>(strings.raw_data()),
                    static_cast<size_t>(strings.total_values_length())}))
    return;
  const std::vector<std::string_view> texts = strings_in(ids);
  const auto found = std::ranges::find_if(texts, has_control);
  throw CellError(found - texts.begin(),
                  found->find('\n') != found->npos
                      ? std::string("an ID has a line's end in it") + kQuotesHint
                      : quote(*found) + " is not UTF-8 text; save the file in that encoding");
}

struct ReadBlock {
  std::shared_ptr<const BlockOrigin> origin;
  uint64_t rows = 0;
  std::vector<Cells> cells;  // By request.
  TidyBlock tidied;
};

class TextTable : public InputTable {
 public:
  TextTable(const FileToRead& given, TextLayout layout, std::optional<uint64_t> declared_rows)
      : text_(std::make_shared<TextFile>(given.file, given.label, std::move(layout))),
        declared_rows_(declared_rows) {
    columns = text_->layout.columns;
    is_text_file = true;
    header_was_inferred = !given.options.header && !text_->layout.dialect.header.empty();
    numbered_first_row = text_->layout.numbered_first_row;
  }

  std::string sign_of_strings(size_t column) override {
    return text_->layout.signs_of_strings[column];
  }

  std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                          Workspace& workspace) override {
    text_->by_position = rows_go_by_position;
    std::vector<std::vector<Cells>> runs(requests.size());
    OrderedTasks<ReadBlock> tasks(workspace, [&](ReadBlock read) {
      for (size_t i = 0; i < read.cells.size(); ++i) runs[i].push_back(std::move(read.cells[i]));
      count(read);
    });
    BlockReader reader = within(label, [&] { return BlockReader(text_->file, text_->layout); });
    workspace.begin("reading " + label, text_->file->size());
    uint64_t position = 0;
    for (uint64_t number = 0; auto block = within(label, [&] { return reader.next(); }); ++number) {
      tasks.add([this, &requests, number, taken = std::move(*block)] {
        return read_block(taken, std::make_shared<BlockOrigin>(text_, number), requests);
      });
      workspace.advance(reader.position() - std::exchange(position, reader.position()));
    }
    tasks.finish();
    report(workspace);
    std::vector<Cells> joined;
    joined.reserve(runs.size());
    for (std::vector<Cells>& each : runs) joined.push_back(join_cells(std::move(each)));
    return joined;
  }

 private:
  ReadBlock read_block(const Block& block, const std::shared_ptr<const BlockOrigin>& origin,
                       const std::vector<ColumnRequest>& requests) const {
    const Dialect& dialect = text_->layout.dialect;
    std::optional<BlockColumns> parsed;
    try {
      parsed.emplace(block, dialect, rows_go_by_position);
    } catch (const CellError& error) {
      throw error.within(std::format("{}: line {}", label, origin->line_at_byte(error.row)));
    }
    ReadBlock read{origin, static_cast<uint64_t>(parsed->rows()), {}, parsed->tidied()};
    if (read.rows == 0) return read;
    std::vector<size_t> left_out = dialect.spacers;
    for (const ColumnRequest& request : requests) {
      std::vector<ArrowColumn> chosen;
      for (const ColumnChoice& choice : request.columns) {
        chosen.push_back(parsed->column(request, choice));
        std::erase(left_out, choice.position);
      }
      try {
        if (request.as == ReadAs::kIds && request.strings) refuse_control_characters(*chosen[0]);
      } catch (const CellError& error) {
        throw origin->error_at(error.row, request.columns[0].position, error);
      }
      read.cells.push_back(read_cells(chosen, request, origin, scratch, plain_pool()));
    }
    for (const size_t column : left_out) {
      const std::optional<uint64_t> row =
          checks_spacers ? parsed->first_filled(column) : std::nullopt;
      if (!row) continue;
      throw origin->error_at(
          *row, column,
          CellError(0,
                    "a column that was left out as empty has a value; to read it, name it in "
                    "--features, or as NAME:text in --columns"));
    }
    return read;
  }

  void count(const ReadBlock& read) {
    rows_ += read.rows;
    comments_ += read.tidied.comments;
    headers_ += read.tidied.repeated_headers;
    blank_lines_ += read.tidied.blank_lines;
    if (!first_doubt_ && !read.tidied.doubtful_lines.empty())
      first_doubt_ = {read.origin, read.tidied.doubtful_lines.front()};
  }

  void report(const Workspace& workspace) {
    if (declared_rows_.value_or(rows_) != rows_)
      refuse("{} has {} entries, and declares {}", label, rows_, *declared_rows_);
    if (comments_ > 0)
      workspace.note(std::format("{}: lines left out as comments: {}", label, comments_));
    if (headers_ > 0)
      workspace.note(
          std::format("{}: lines left out as repeats of the header: {}", label, headers_));
    const bool is_double_spaced = rows_ > 2 && blank_lines_ + 1 >= rows_ && blank_lines_ <= rows_;
    if (!first_doubt_ || is_double_spaced) return;
    doubtful_line =
        std::format("{}: line {}", label, first_doubt_->first->line_at_byte(first_doubt_->second));
  }

  std::shared_ptr<TextFile> text_;
  std::optional<uint64_t> declared_rows_;
  uint64_t rows_ = 0;
  uint64_t comments_ = 0;
  uint64_t headers_ = 0;
  uint64_t blank_lines_ = 0;
  std::optional<std::pair<std::shared_ptr<const BlockOrigin>, size_t>> first_doubt_;
};

// Returns whole lines, and whether more follow. Even a table of very long rows should show a few.
std::pair<std::string, bool> read_sample(TextStream& stream, uint64_t file_size) {
  const uint64_t bytes = std::min(kMiB, 16 * file_size);
  std::string sample;
  bool more = true;
  while (more && sample.size() <= kLongestRow && (sample.size() < kMiB || count_lines(sample) < 16))
    more = stream.read_more(sample, bytes);
  if (!more || !stream.read_more(sample, 1)) return {sample, false};
  sample.resize(whole_lines(sample).size());
  if (sample.empty()) refuse_long_line();
  return {sample, true};
}

}  // namespace

std::unique_ptr<InputTable> open_text_table(const FileToRead& given) {
  TextStream stream(given.file);
  const auto [sample, has_more] = read_sample(stream, given.file->size());
  // xz, 7z, Avro, ORC, pickles, HDF5 and Excel's old format.
  for (const char* magic : {"\3757zXZ", "7z\xBC\xAF", "Obj\x01", "ORC\x0A", "\x80\x02", "\x80\x04",
                            "\x80\x05", "\x89HDF", "\xD0\xCF\x11\xE0"}) {
    if (sample.starts_with(magic))
      refuse("it is not text, Parquet, Arrow IPC, .npy or .npz; if it is compressed, unpack it");
  }
  ReadingOptions options = given.options;
  const Purpose purpose = given.purpose;
  const std::optional<Banner> banner = read_banner(sample);
  if (banner) {
    if (purpose != Purpose::kEdges) refuse("a {} file can only give edges", banner->format);
    options.separator = options.separator.value_or(' ');
    options.skip_rows = options.skip_rows.value_or(banner->lines);
    options.header = false;
  }
  TextLayout layout = infer_layout(sample, has_more, purpose, options, given.first);
  if (banner && banner->rows && layout.columns.size() != banner->names.size())
    refuse("its entries have {} fields, and its first line calls for {}", layout.columns.size(),
           banner->names.size());
  for (size_t i = 0; banner && i < std::min(layout.columns.size(), banner->names.size()); ++i)
    layout.columns[i].name = banner->names[i];

  const std::string form = stream.form() + (banner ? banner->format : layout.form);
  auto table =
      std::make_unique<TextTable>(given, std::move(layout), banner ? banner->rows : std::nullopt);
  table->form = form;
  if (banner) table->declared = banner->declared;
  return table;
}

}  // namespace graphfeed
