// A user's file of edges or of values, as text or as an array.

#include <arrow/array.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/arrow/text/block_columns.h"
#include "graphfeed/partitioner/readers/arrow/text/fields.h"
#include "graphfeed/partitioner/readers/graph_files.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

void read_as_the_command_does(const TableFiles& file, uint32_t use, Workspace& workspace) {
  GraphFiles files{false, {{kUntypedNode}}, {{{kUntypedNode, kUntypedRelation, kUntypedNode}}}};
  if (use == 0) files.relations[0].table = file;
  if (use == 1) files.node_types[0].table = file;
  if (use == 2) files.node_types[0].features = {{"x", file}};
  const GraphInput graph = load_graph(files, workspace);
  std::vector<Rows> all{graph.relations[0].sources, graph.relations[0].destinations};
  for (const auto* features : {&graph.relations[0].features, &graph.node_types[0].features}) {
    for (const FeatureInput& feature : *features) all.push_back(feature.rows);
  }
  for (const Rows& rows : all) {
    if (rows.count() == 0 || saturating_multiply(rows.count(), rows.row_bytes() + 1) > kMiB)
      continue;
    for_each_block(rows, [](uint64_t, const Array&) {});
    expect(rows.where(rows.count() - 1).ends_with(quote(file.paths[0])), "a row knows its file");
  }
}

void expect_cell(const arrow::Array& cells, int64_t row, std::string_view field, char decimal) {
  if (cells.type_id() == arrow::Type::BINARY) {
    return expect(static_cast<const arrow::BinaryArray&>(cells).GetView(row) == field,
                  "a string is as written", field);
  }
  if (cells.IsNull(row)) return expect(field.empty(), "only an empty cell is missing", field);
  if (cells.type_id() == arrow::Type::INT64) {
    return expect(cells.data()->GetValues<int64_t>(1)[row] == parse_integer(trim(field)),
                  "an integer is as written", field);
  }
  const std::optional<double> number = parse_float(trim(field), decimal);
  const double read = cells.data()->GetValues<double>(1)[row];
  // One that is too small for a double is 0.
  expect(std::isnan(read) || read == number.value_or(0), "a float is as written", field);
}

// Plain blocks go to Arrow as they are, which must agree with cutting each row into fields.
void compare_with_plain_reading(const std::string& text, const ReadingOptions& options,
                                Workspace& workspace) {
  const TextLayout layout = infer_layout(text, false, Purpose::kEdges, options, nullptr);
  const Dialect& dialect = layout.dialect;
  if (layout.columns.empty()) return;
  Block block{.text = text.substr(layout.bytes_before_rows), .is_last = true};
  block.has_plain_quotes = has_plain_quotes(block.text, dialect);
  BlockColumns parsed(block, dialect, false);
  StringNumbering unused(workspace);
  std::vector<ArrowColumn> columns;
  for (const TableColumn& column : layout.columns) {
    if (parsed.rows() == 0) break;
    columns.push_back(
        parsed.column({.strings = column.is_text ? &unused : nullptr}, {columns.size()}));
  }

  int64_t row = 0;
  Record record(dialect);
  for (std::string_view rest = block.text; !rest.empty();) {
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    if (std::string_view after = rest; dialect.starts_comment(take_line(after))) {
      rest = after;
      continue;
    }
    expect(record.take(rest, dialect.separator), "every quote is closed");
    if (record.filled_width() == 0) continue;
    expect(record.fields().size() >= dialect.width && record.filled_width() <= dialect.width,
           "a row fits the table");
    if (std::ranges::equal(std::span(record.fields()).first(dialect.width), dialect.header))
      continue;
    expect(row < parsed.rows(), "no row is dropped");
    for (size_t i = 0; i < dialect.width; ++i)
      expect_cell(*columns[i], row, record.fields()[i], dialect.decimal.value_or('.'));
    ++row;
  }
  expect(row == parsed.rows(), "no row is made up");
}

}  // namespace

std::vector<std::string> make_seeds() {
  using namespace std::string_literals;
  const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (3, 2), }\n";
  std::vector<std::string> seeds{
      "src,dst,w\r\n1,2,0.5\r\n2,123456789012,-1e3\r\n",
      "Title\n\nid;a;b\n007;1,5;true\n8;2;false\n",
      "# from to\n1 2\n  2\t3\n# 3 4\n",
      "source,target,when\nann,\"b,\"\"\nb\",2020-01-02T03:04:05.5+01:00\nann,ann,2020-01-02\n",
      "%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n2 1 .5\n",
      "id,v\n1,\"[0.5, 2]\"\n2,\n",
      "% asym posweighted\n1 2 3 4\n",
      "\xFF\xFE"
      "1\0,\0"
      "2\0\n\0"s,
      "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + std::string(12, '\1')};
  for (std::string& seed : seeds) seed.insert(0, 3, '\0');
  return seeds;
}

void run(Input input) {
  const uint32_t use = input.below(3);
  ReadingOptions options;
  if (const uint32_t choice = input.below(8); choice > 3) options.separator = ",; \t"[choice - 4];
  if (const uint32_t choice = input.below(4); choice > 1) options.header = choice == 2;
  const std::string text(input.rest());
  const UniqueFd file(memfd_create("text", 0));
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  write_all(file, std::as_bytes(std::span(text)), path);

  Workspace workspace("parts", {.scratch = std::filesystem::temp_directory_path()});
  try {
    read_as_the_command_does({{path}, options}, use, workspace);
  } catch (const Error& error) {
    expect(error.code() != ErrorCode::kInternal, "a refusal is not a fault", error.what());
  }
  try {
    compare_with_plain_reading(text, options, workspace);
  } catch (const CellError&) {  // NOLINT(*-empty-catch): the command's reading gave it a line.
  } catch (const Error& error) {
    expect(std::string_view(error.what()).starts_with("line "), "a doubt has its line",
           error.what());
  }
}

}  // namespace graphfeed::fuzz
