// A user's file of edges or of values, in any form but Parquet.

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/block_reader.h"
#include "graphfeed/partitioner/readers/fields.h"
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

void expect_cell(const BlockCells& cells, uint64_t row, std::string_view field, char decimal) {
  if (!cells.strings.empty())
    return expect(cells.strings[row] == field, "a string is as written", field);
  const std::optional<int64_t> integer = parse_integer(trim(field));
  const std::optional<double> number = parse_float(trim(field), decimal);
  if (integer && cells.dtype == DType::kInt64)
    expect(cells.numbers[row] == integer, "an integer is as written", field);
  if (number && !std::isnan(*number) && cells.dtype == DType::kFloat64)
    expect(std::bit_cast<double>(cells.numbers[row]) == number, "a float is as written", field);
}

// The parser has a quick way for plain rows, which must agree with cutting each row into fields.
void compare_with_plain_reading(std::string text, const ReadingOptions& options,
                                Workspace& workspace) {
  const TextLayout layout = infer_layout(text, Purpose::kEdges, options, nullptr);
  const Dialect& dialect = layout.dialect;
  if (layout.columns.empty()) return;
  StringNumbering unused(workspace);
  std::vector<ColumnRequest> requests;
  requests.reserve(layout.columns.size());
  for (const TableColumn& column : layout.columns)
    requests.push_back({{requests.size()}, ReadAs::kValues, column.is_text ? &unused : nullptr});
  const Block block{
      text.erase(0, layout.bytes_before_rows).append(1 + BlockParser::kPadding, '\n')};
  BlockParser parser(dialect, requests);
  parser.parse(block.rows(), false, true);
  if (parser.error) return;

  uint64_t row = 0;
  Record record(dialect);
  for (std::string_view rest = block.rows(); !rest.empty();) {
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
    expect(row < parser.rows, "no row is dropped");
    for (size_t i = 0; i < dialect.width; ++i)
      expect_cell(parser.cells[i], row, record.fields()[i], dialect.decimal);
    ++row;
  }
  expect(row == parser.rows, "no row is made up");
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
  } catch (const Error& error) {
    expect(std::string_view(error.what()).starts_with("line "), "a doubt has its line",
           error.what());
  }
}

}  // namespace graphfeed::fuzz
