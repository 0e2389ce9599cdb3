#include "graphfeed/tables/export.h"

#include <algorithm>
#include <filesystem>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/os/module.h"
#include "graphfeed/common/text.h"
#include "graphfeed/tables/checked_files.h"
#include "graphfeed/tables/checkpoint_folder.h"
#include "graphfeed/tables/export_writer.h"
#include "graphfeed/tables/row_space.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {
namespace {

namespace fs = std::filesystem;

// A block is a row group in Parquet, where readers want them large.
constexpr uint64_t kExportBlockBytes = 32 * kMiB;
constexpr uint64_t kMostBlockRows = 1 << 20;

uint64_t longest_of(const StringIds& strings) {
  uint64_t longest = 0;
  for (uint64_t id = 0; id < strings.count(); ++id) {
    const auto starts_code_point = [](char byte) { return (byte & 0xc0) != 0x80; };
    longest =
        std::max<uint64_t>(longest, std::ranges::count_if(strings.decode(id), starts_code_point));
  }
  return longest;
}

std::vector<std::byte> widen_bfloat16(std::span<const std::byte> narrow) {
  std::vector<std::byte> wide(2 * narrow.size());
  for (size_t i = 0; i < narrow.size(); i += 2) std::copy_n(&narrow[i], 2, &wide[2 * i + 2]);
  return wide;
}

ExportWriter::Layout layout_of(const RowSpace& space, FeatureSchema rows) {
  // Neither format has bfloat16.
  if (rows.dtype == DType::kBFloat16) rows.dtype = DType::kFloat32;
  return {std::move(rows), space.ranges().total(),
          space.strings() ? std::optional(longest_of(*space.strings())) : std::nullopt};
}

void write_blocks(const RowSpace& space, const FeatureSchema& stored, const ReadRows& read_rows,
                  ExportWriter& writer) {
  const uint64_t count = space.ranges().total();
  const uint64_t block_rows =
      std::min(divide_up(kExportBlockBytes, stored.row_bytes()), kMostBlockRows);
  std::vector<std::byte> rows;
  for (uint64_t first = 0; first < count; first += block_rows) {
    std::vector<NodeIndex> nodes(std::min(block_rows, count - first));
    std::vector<UserId> ids;
    std::vector<std::string_view> strings;
    for (uint64_t i = 0; i < nodes.size(); ++i) {
      nodes[i] = space.index_at_rank(first + i);
      space.strings() ? strings.push_back(space.strings()->decode(first + i))
                      : ids.push_back(space.id_at(nodes[i]));
    }
    rows.resize(nodes.size() * stored.row_bytes());
    read_rows(nodes, rows.data());
    if (stored.dtype == DType::kBFloat16) rows = widen_bfloat16(rows);
    writer.write({nodes.size(), ids, strings, rows});
  }
  writer.finish();
}

ExportWriter::Sink sink_of(OutputFile& file) {
  return [&file](std::span<const std::byte> bytes) { file.append(bytes); };
}

}  // namespace

void export_table(const PartitionBook& book, const v1::Table& table, const std::string& path,
                  const ReadRows& read_rows) {
  const fs::path destination(path);
  const bool as_npy = destination.extension() == ".npy";
  if ((!destination.is_absolute() && !is_url(path)) || path.find('\0') != std::string::npos ||
      (!as_npy && destination.extension() != ".parquet")) {
    refuse("the file to export to is {} (valid: a path that ends in .npy or .parquet)",
           quote(path));
  }
  const std::string ids_path = fs::path(path).replace_extension(".ids.npy");
  if (fs::is_directory(path) || (as_npy && fs::is_directory(ids_path)))
    refuse("cannot export to {}, as a folder is in the way", quote(path));
  refuse_within_partitions("export", destination.parent_path());
  make_folders(destination.parent_path());

  const RowSpace space(book, table);
  const FeatureSchema stored = rows_of(table);
  const ExportWriter::Layout layout = layout_of(space, stored);
  OutputFile file(path);
  if (as_npy) {
    OutputFile ids(ids_path);
    write_blocks(space, stored, read_rows, *make_npy_writer(layout, sink_of(file), sink_of(ids)));
    ids.finish();
  } else {
    const auto make_writer = reinterpret_cast<decltype(&graphfeed_make_parquet_writer)>(
        find_in_module("graphfeed-parquet-writer.so", "graphfeed_make_parquet_writer"));
    write_blocks(space, stored, read_rows,
                 *std::unique_ptr<ExportWriter>(make_writer(layout, sink_of(file))));
  }
  file.finish();
  flush_folder(destination.parent_path());
}

}  // namespace graphfeed::tables
