#include "graphfeed/partitioner/readers/array_table.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/cells.h"
#include "graphfeed/partitioner/readers/npy_reader.h"
#include "graphfeed/partitioner/readers/sparse_matrix.h"

namespace graphfeed {
namespace {

class ArrayTable : public InputTable {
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
      chosen.reserve(request.columns.size());
      for (const size_t column : request.columns) chosen.push_back(arrays_[column]);
      cells.push_back(within(label, [&] { return cells_of(chosen, request, workspace); }));
    }
    return cells;
  }

 private:
  std::vector<Rows> arrays_;
};

std::unique_ptr<InputTable> table_of(const std::shared_ptr<const DiskFile>& npy,
                                     const std::string& path, Purpose purpose) {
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

}  // namespace

std::unique_ptr<InputTable> open_npy_table(const std::string& path, Purpose purpose) {
  return table_of(open_input(path), path, purpose);
}

std::unique_ptr<InputTable> open_npz_table(const std::string& path, Purpose purpose,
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
      refuse("name one of its arrays with --member FILE=NAME (valid: {})", join(arrays));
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
