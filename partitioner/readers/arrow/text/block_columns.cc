#include "graphfeed/partitioner/readers/arrow/text/block_columns.h"

#include <arrow/array.h>
#include <arrow/csv/converter.h>
#include <arrow/csv/parser.h>
#include <arrow/util/value_parsing.h>

#include <cmath>

#include "graphfeed/partitioner/readers/arrow/arrow_io.h"

namespace graphfeed {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

template <typename Visit>
void for_each_cell(const arrow::csv::BlockParser& parser, size_t column, Visit visit) {
  check(parser.VisitColumn(static_cast<int32_t>(column),
                           [&](const uint8_t* data, uint32_t size, bool) {
                             visit(std::string_view(reinterpret_cast<const char*>(data), size));
                             return arrow::Status::OK();
                           }));
}

}  // namespace

BlockColumns::BlockColumns(const Block& block, const Dialect& dialect, bool by_position)
    : dialect_(dialect), decimal_(dialect.decimal.value_or('.')), needs_care_(dialect.width) {
  if (parse_as_it_is(block, by_position)) return;
  tidied_ = tidy(block, dialect, by_position);
  if (!parse(tidied_.text, {.newlines_in_values = true}))
    fail(ErrorCode::kInternal, "Arrow cannot parse rows that were tidied");
  for (size_t column = 0; column < dialect.width; ++column) has_plain_cells(column);
}

BlockColumns::~BlockColumns() = default;

int64_t BlockColumns::rows() const { return parser_->num_rows(); }

bool BlockColumns::parse(std::string_view text, const arrow::csv::ParseOptions& options) {
  parser_ = std::make_unique<arrow::csv::BlockParser>(
      plain_pool(), options, static_cast<int32_t>(dialect_.width), -1, INT32_MAX);
  uint32_t parsed = 0;
  return parser_->ParseFinal(text, &parsed).ok() && parsed == text.size();
}

bool BlockColumns::parse_as_it_is(const Block& block, bool by_position) {
  char separator = dialect_.separator;
  if (separator == ' ' && block.text.find('\t') != std::string::npos) {
    if (block.text.find(' ') != std::string::npos) return false;
    separator = '\t';
  }
  if (!block.has_plain_quotes ||
      !parse(block.text,
             {.delimiter = separator,
              .quoting = dialect_.quotes != false && block.text.find('"') != std::string::npos,
              .ignore_empty_lines = !by_position}))
    return false;
  for (size_t column = 0; column < dialect_.width; ++column) {
    if (!has_plain_cells(column)) return false;
  }
  return true;
}

bool BlockColumns::has_plain_cells(size_t column) {
  // By a cell's first byte: whether the cell needs a closer check.
  std::array<bool, 256> is_notable{};
  std::string odd_starts = " \t";
  const std::string_view name = dialect_.header.empty() ? "" : std::string_view(dialect_.header[0]);
  if (column == 0) {
    for (const std::string& mark : dialect_.comment_marks) odd_starts += mark[0];
    odd_starts += '\xEF';
  }
  for (const uint8_t first : odd_starts + "0+" + std::string(name.substr(0, 1)))
    is_notable[first] = true;
  bool is_plain = true;
  bool needs_care = false;
  const bool may_be_empty = column > 0 && dialect_.separator != ' ';
  for_each_cell(*parser_, column, [&](std::string_view cell) {
    if (cell.empty()) [[unlikely]] {
      is_plain &= may_be_empty;
      return;
    }
    is_plain &= !is_blank(cell.back());
    if (!is_notable[static_cast<uint8_t>(cell[0])]) [[likely]]
      return;
    is_plain &= odd_starts.find(cell[0]) == std::string::npos && (column > 0 || cell != name);
    needs_care |= cell[0] == '+' || is_blank(cell[0]) ||
                  (cell[0] == '0' && cell.size() > 1 && cell[1] != decimal_);
  });
  needs_care_[column] = needs_care;
  return is_plain;
}

std::optional<uint64_t> BlockColumns::first_filled(size_t column) const {
  std::optional<uint64_t> found;
  uint64_t row = 0;
  for_each_cell(*parser_, column, [&](std::string_view cell) {
    if (!found && !cell.empty()) found = row;
    ++row;
  });
  return found;
}

// Calls Arrow's number parser directly. Arrow's CSV converter, which checks each cell against the
// null markers, takes a third longer.
template <typename Type, typename Parser>
ArrowColumn BlockColumns::numbers(size_t column, Parser parser) const {
  using Number = Type::c_type;
  const std::shared_ptr buffer =
      checked(arrow::AllocateBuffer(rows() * int64_t{sizeof(Number)}, plain_pool()));
  Number* next = buffer->template mutable_data_as<Number>();
  const Type type;
  const arrow::Status status = parser_->VisitColumn(
      static_cast<int32_t>(column), [&](const uint8_t* data, uint32_t size, bool) {
        if (parser.Convert(type, reinterpret_cast<const char*>(data), size, next++)) [[likely]]
          return arrow::Status::OK();
        return arrow::Status::Invalid("");
      });
  return status.ok() ? std::make_shared<arrow::NumericArray<Type>>(rows(), buffer) : nullptr;
}

ArrowColumn BlockColumns::strings(size_t column) const {
  static const arrow::csv::ConvertOptions kAsTheyAre;
  const auto converter =
      checked(arrow::csv::Converter::Make(arrow::binary(), kAsTheyAre, plain_pool()));
  return checked(converter->Convert(*parser_, static_cast<int32_t>(column)));
}

ArrowColumn BlockColumns::column(const ColumnRequest& request, const ColumnChoice& choice) const {
  const size_t position = choice.position;
  if (request.strings || needs_care_[position] || !choice.time_format.empty() ||
      !request.missing_marks.empty())
    return strings(position);
  if (ArrowColumn integers =
          numbers<arrow::Int64Type>(position, arrow::internal::StringConverter<arrow::Int64Type>()))
    return integers;
  ArrowColumn floats =
      request.as == ReadAs::kValues
          ? numbers<arrow::DoubleType>(
                position, arrow::internal::StringConverter<arrow::DoubleType>(decimal_))
          : nullptr;
  // A number this large may have been an integer, which must not be rounded.
  const auto is_large = [](double number) { return std::abs(number) >= 0x1p53; };
  if (floats && std::ranges::none_of(
                    std::span(floats->data()->GetValues<double>(1), floats->length()), is_large))
    return floats;
  return strings(position);
}

}  // namespace graphfeed
