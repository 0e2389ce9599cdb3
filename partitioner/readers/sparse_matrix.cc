#include "graphfeed/partitioner/readers/sparse_matrix.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/node_ranks.h"
#include "graphfeed/partitioner/readers/npy_reader.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

template <typename Visit>
void for_each_index(const Rows& indexes, int64_t limit, Visit visit) {
  for_each_block(indexes, [&](uint64_t entry, const Array& block) {
    for (const int64_t index : block.values<int64_t>()) {
      if (index < 0 || index >= limit) refuse("entry {} is outside the matrix", entry);
      visit(index);
      ++entry;
    }
  });
}

}  // namespace

bool is_sparse_matrix(const ZipArchive& archive) {
  return archive.has("format.npy") && archive.has("shape.npy");
}

SparseMatrix read_sparse_matrix(const ZipArchive& archive, Workspace& workspace) {
  const auto member = [&](const std::string& name) {
    return within(name, [&] { return read_npy(archive.extract(name + ".npy", workspace)); });
  };
  const auto integers = [&](const std::string& name) { return as_integers(member(name), name); };
  // A string of three letters, in bytes or in UTF-32.
  std::string format = archive.extract("format.npy", workspace)->read_text(0, kKiB);
  std::erase(format, '\0');
  format.erase(0, format.rfind('\n') + 1);
  if (format != "csr" && format != "csc" && format != "coo")
    refuse("the sparse format is {} (valid: csr, csc, coo)", quote(format));
  const auto shape = workspace.load<int64_t>(integers("shape"), "the shape");
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0)
    refuse("the matrix must have two dimensions");

  SparseMatrix matrix{shape[0], shape[1], {}, {}, member("data")};
  if (format == "coo") {
    matrix.rows = integers("row");
    matrix.columns = integers("col");
  } else {
    const auto offsets = std::make_shared<LargeVector<int64_t>>(
        workspace.load<int64_t>(integers("indptr"), "the matrix's offsets"));
    if (std::ssize(*offsets) - 1 != shape[format == "csr" ? 0 : 1] || offsets->front() != 0 ||
        !std::ranges::is_sorted(*offsets))
      refuse("indptr does not fit the matrix");
    matrix.rows = runs_of(offsets);
    matrix.columns = integers("indices");
    if (format == "csc") std::swap(matrix.rows, matrix.columns);
  }
  if (matrix.values.shape.size() != 1 || matrix.rows.count() != matrix.values.count() ||
      matrix.columns.count() != matrix.values.count())
    refuse("the matrix's arrays differ in length");
  return matrix;
}

Rows to_dense(const SparseMatrix& matrix, Workspace& workspace) {
  const auto offsets = std::make_shared<LargeVector<int64_t>>(
      workspace.allocate<int64_t>(matrix.height + uint64_t{1}, "the matrix's offsets"));
  for_each_index(matrix.rows, matrix.height, [&](int64_t row) { ++(*offsets)[row + 1]; });
  for_each_index(matrix.columns, matrix.width, [](int64_t) {});
  std::partial_sum(offsets->begin(), offsets->end(), offsets->begin());
  // Reading `positions` advances `next`, so it must be read only once, from first to last.
  const auto by_row = [&](const Rows& entries) {
    workspace.require(offsets->size() * sizeof(int64_t), "the matrix's offsets");
    LargeVector<int64_t> next = *offsets;
    const Rows positions = map_integers(matrix.rows, [&](int64_t row) { return next[row]++; });
    return scatter(workspace, entries, positions, entries.count());
  };
  return {matrix.values.dtype,
          {matrix.height, matrix.width},
          [offsets, columns = by_row(matrix.columns), values = by_row(matrix.values),
           width = matrix.width](uint64_t first, uint64_t count, std::byte* out) {
            const int64_t start = (*offsets)[first];
            const size_t size = size_of(values.dtype);
            std::vector<int64_t> places((*offsets)[first + count] - start);
            std::vector<std::byte> bytes(places.size() * size);
            columns.read(start, places.size(), places.data());
            values.read(start, places.size(), bytes.data());
            std::fill_n(out, count * width * size, std::byte{0});
            std::vector<bool> filled(count * width);
            for (uint64_t row = 0, entry = 0; row < count; ++row) {
              for (; std::cmp_less(entry, (*offsets)[first + row + 1] - start); ++entry) {
                const uint64_t cell = row * width + places[entry];
                if (filled[cell])
                  refuse(
                      "a sparse matrix has two entries at ({}, {}); call sum_duplicates() before "
                      "saving it",
                      first + row, places[entry]);
                filled[cell] = true;
                std::copy_n(&bytes[entry * size], size, out + cell * size);
              }
            }
          }};
}

}  // namespace graphfeed
