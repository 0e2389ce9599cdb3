#include "graphfeed/partitioner/readers/array_table.h"

#include <algorithm>
#include <cmath>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/node_ranks.h"
#include "graphfeed/partitioner/readers/npy_reader.h"
#include "graphfeed/partitioner/readers/sparse_matrix.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

class ArrayTable : public Table {
 public:
  void add(const std::string& name, const Rows& rows, const std::string& path) {
    columns.push_back({name});
    arrays_.push_back(located_in(rows, path));
  }

  std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                          Workspace& workspace) override {
    std::vector<Cells> cells;
    for (const ColumnRequest& request : requests) {
      std::vector<Rows> chosen;
      for (const size_t column : request.columns) chosen.push_back(arrays_[column]);
      cells.push_back(within(label, [&] { return cells_of(chosen, request, workspace); }));
    }
    return cells;
  }

 private:
  std::vector<Rows> arrays_;
};

std::unique_ptr<Table> table_of(const std::shared_ptr<const DiskFile>& npy, const std::string& path,
                                Purpose purpose) {
  auto table = std::make_unique<ArrayTable>();
  table->form = "an array";
  if (purpose != Purpose::kEdges) {
    table->add("", read_npy(npy), path);
    return table;
  }
  const auto [sources, destinations] = read_npy_pairs(npy);
  table->add("src", sources, path);
  table->add("dst", destinations, path);
  return table;
}

// pandas makes floats of integers once a column has had a gap.
Rows whole_numbers(const Rows& floats) {
  const double limit = floats.dtype == DType::kFloat64   ? 0x1p53
                       : floats.dtype == DType::kFloat32 ? 0x1p24
                                                         : 0x1p8;
  return convert(cast(floats, DType::kFloat64), DType::kInt64, floats.row_shape(),
                 [floats, limit, width = floats.row_bytes() / size_of(floats.dtype)](
                     const std::byte* in, uint64_t first, uint64_t count, std::byte* out) {
                   for (uint64_t i = 0; i < count * width; ++i) {
                     const double value = reinterpret_cast<const double*>(in)[i];
                     if (!(std::abs(value) < limit) || value != std::trunc(value))
                       refuse("{} at {} is not an ID that {} holds exactly; store IDs as integers",
                              value, floats.where(first + i / width), name_of(floats.dtype));
                     reinterpret_cast<int64_t*>(out)[i] = static_cast<int64_t>(value);
                   }
                 });
}

// Integers among string IDs stand for their decimal digits.
Rows number_as_strings(const Rows& ids, StringNumbering& numbering, Workspace& workspace) {
  const Rows integers = as_integers(ids, "the IDs");
  Rows numbers = spool(workspace, DType::kInt64, integers.shape, [&](const ByteSink& sink) {
    for_each_block(integers, [&](uint64_t first, const Array& block) {
      std::vector<int64_t> found;
      try {
        for (const int64_t id : block.values<int64_t>())
          found.push_back(numbering.number(ids.dtype == DType::kUInt64
                                               ? std::to_string(static_cast<uint64_t>(id))
                                               : std::to_string(id)));
      } catch (const Error& error) {
        throw error.within(std::format("row {}", first + found.size()));
      }
      sink(std::as_bytes(std::span(found)));
    });
  });
  numbers.locator = ids.locator;
  return numbers;
}

Rows side_by_side(std::vector<Rows> columns) {
  const auto has = [&](auto holds) { return std::ranges::any_of(columns, holds, &Rows::dtype); };
  DType dtype = columns.front().dtype;
  if (has([&](DType other) { return other != dtype; })) {
    const bool floats =
        has([](DType other) { return other != DType::kBool && !is_integer(other); });
    dtype = !floats ? DType::kInt64
            : has([](DType other) {
                return size_of(other) == 8 || other == DType::kInt32 || other == DType::kUInt32;
              })
                ? DType::kFloat64
                : DType::kFloat32;
  }
  uint64_t row_bytes = 0;
  for (Rows& column : columns) row_bytes += (column = cast(column, dtype)).row_bytes();
  Rows joined(dtype, {columns.front().shape[0], static_cast<int64_t>(row_bytes / size_of(dtype))},
              [columns, row_bytes](uint64_t first, uint64_t count, std::byte* out) {
                std::vector<std::byte> run;
                for (const Rows& column : columns) {
                  const uint64_t bytes = column.row_bytes();
                  run.resize(count * bytes);
                  column.read(first, count, run.data());
                  for (uint64_t row = 0; row < count; ++row)
                    std::copy_n(run.data() + row * bytes, bytes, out + row * row_bytes);
                  out += bytes;
                }
              });
  joined.locator = columns.front().locator;
  return joined;
}

}  // namespace

Cells cells_of(const std::vector<Rows>& columns, const ColumnRequest& request,
               Workspace& workspace) {
  if (columns.size() > 1) return {side_by_side(columns)};
  Rows rows = columns.front();
  if (request.as == ReadAs::kValues) return {rows};
  if (!is_integer(rows.dtype) && rows.dtype != DType::kBool) rows = whole_numbers(rows);
  return {request.strings ? number_as_strings(rows, *request.strings, workspace) : rows};
}

std::unique_ptr<Table> open_npy_table(const std::string& path, Purpose purpose) {
  return table_of(open_input(path), path, purpose);
}

std::unique_ptr<Table> open_npz_table(const std::string& path, Purpose purpose,
                                      const std::optional<std::string>& member,
                                      Workspace& workspace) {
  const ZipArchive archive(path);
  if (member || !is_sparse_matrix(archive)) {
    std::vector<std::string> arrays;
    for (const std::string& name : archive.names()) {
      if (name.ends_with(".npy")) arrays.push_back(quote(name.substr(0, name.size() - 4)));
    }
    if (arrays.empty())
      refuse("it is a ZIP file with no arrays; unpack it first, or save it as CSV");
    if (member ? !archive.has(*member + ".npy") : archive.names().size() > 1)
      refuse("name one of its arrays with --member (valid: {})", join(arrays));
    return table_of(archive.extract(member ? *member + ".npy" : archive.names().front(), workspace),
                    path, purpose);
  }
  const SparseMatrix matrix = read_sparse_matrix(archive, workspace);
  auto table = std::make_unique<ArrayTable>();
  table->form = std::format("a sparse matrix of {} by {}", matrix.height, matrix.width);
  if (purpose != Purpose::kEdges) {
    table->add("", to_dense(matrix, workspace), path);
    return table;
  }
  table->declared = {.bipartite = matrix.height != matrix.width,
                     .sources = matrix.height,
                     .destinations = matrix.width};
  table->add("src", matrix.rows, path);
  table->add("dst", matrix.columns, path);
  table->add("weight", matrix.values, path);
  return table;
}

}  // namespace graphfeed
