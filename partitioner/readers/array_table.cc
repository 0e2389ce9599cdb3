#include "graphfeed/partitioner/readers/array_table.h"

#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/readers/npy_reader.h"
#include "graphfeed/partitioner/readers/sparse_matrix.h"

namespace graphfeed {
namespace {

class ArrayTable : public InputTable {
 public:
  ArrayTable() { form = "an array"; }

  void add(const std::string& name, const Rows& rows, const std::string& path) {
    add(name, located_in(rows, path));
  }
  void add(const std::string& name, const Rows& rows) {
    columns.push_back({name});
    arrays_.push_back(rows);
  }

  std::vector<Cells> read(const std::vector<ColumnRequest>& requests,
                          Workspace& workspace) override {
    std::vector<Cells> cells;
    for (const ColumnRequest& request : requests) {
      std::vector<Cells> chosen;
      for (const ColumnChoice& column : request.columns) {
        if (column.fill || !column.time_format.empty())
          refuse("{} is an array, and fill and time_format are for the columns of tables", label);
        chosen.push_back(
            within(label, [&] { return cells_of(arrays_[column.position], request, workspace); }));
        chosen.back().unit = unit;
      }
      cells.push_back(side_by_side(chosen));
    }
    return cells;
  }

  std::string sign_of_strings(size_t column) override {
    const Rows& ids = arrays_[column];
    if (!is_integer(ids.dtype) || ids.shape.size() != 1) return "";
    std::vector<int64_t> first(std::min<uint64_t>(ids.count(), 256));
    cast(ids, DType::kInt64).read(0, first.size(), first.data());
    const auto is_hashed = [&](int64_t id) { return is_hash(id, ids.dtype == DType::kUInt64); };
    return std::ranges::any_of(first, is_hashed) ? kSignOfHashes : "";
  }

  std::optional<TimeUnit> unit;

 private:
  std::vector<Rows> arrays_;
};

// Arrays are read more than once and in small pieces, which a network would make slow.
std::shared_ptr<const ScratchFile> download(const std::string& url, Workspace& workspace) {
  const auto object = open_input(url);
  const auto file = workspace.scratch_file();
  workspace.begin("fetching " + quote(url), object->size());
  while (file->size() < object->size()) {
    const std::string bytes = object->read_text(file->size(), 8 * kMiB);
    file->append(std::as_bytes(std::span(bytes)));
    workspace.advance(bytes.size());
  }
  return file;
}

Rows without_missing_times(const Rows& times) {
  return convert(times, times.dtype, times.row_shape(),
                 [times](const std::byte* in, uint64_t first, uint64_t count, std::byte* out) {
                   const uint64_t width = times.row_bytes() / sizeof(int64_t);
                   const std::span values(reinterpret_cast<const int64_t*>(in), count * width);
                   if (const auto nat = std::ranges::find(values, INT64_MIN); nat != values.end())
                     refuse("the time at {} is NaT; fill it in",
                            times.where(first + (nat - values.begin()) / width));
                   std::ranges::copy(std::as_bytes(values), out);
                 });
}

std::unique_ptr<InputTable> table_of(const std::shared_ptr<const DiskFile>& npy,
                                     const std::string& path, Purpose purpose) {
  auto table = std::make_unique<ArrayTable>();
  if (purpose != Purpose::kEdges) {
    table->unit = npy_time_unit(npy);
    const Rows rows = located_in(read_npy(npy), path);
    table->add("", table->unit ? without_missing_times(rows) : rows);
    return table;
  }
  const auto [sources, destinations] = read_npy_pairs(npy);
  table->add("src", sources, path);
  table->add("dst", destinations, path);
  return table;
}

}  // namespace

std::unique_ptr<InputTable> table_of_array(const Rows& rows, std::optional<TimeUnit> unit,
                                           const std::string& label) {
  auto table = std::make_unique<ArrayTable>();
  table->add("", rows);
  table->unit = unit;
  table->label = label;
  return table;
}

std::unique_ptr<InputTable> open_npy_table(const std::string& path, Purpose purpose,
                                           Workspace& workspace) {
  return table_of(is_url(path) ? download(path, workspace) : open_input(path), path, purpose);
}

std::unique_ptr<InputTable> open_npz_table(const std::string& path, Purpose purpose,
                                           const std::optional<std::string>& member,
                                           Workspace& workspace) {
  const auto copy = is_url(path) ? download(path, workspace) : nullptr;
  const ZipArchive archive(copy ? copy->path() : path);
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
