#include "parquet_file.h"

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <numeric>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

void check(const arrow::Status& status) {
  if (!status.ok())
    fail(ErrorCode::kDamagedData, "it cannot be read as Parquet: {}", quote(status.message()));
}

template <typename T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return *std::move(result);
}

bool is_text(const arrow::DataType& type) {
  return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id()) ||
         type.id() == arrow::Type::DICTIONARY;
}

std::string_view string_at(const arrow::Array& array, int64_t i) {
  if (array.type_id() == arrow::Type::DICTIONARY) {
    const auto& codes = static_cast<const arrow::DictionaryArray&>(array);
    return string_at(*codes.dictionary(), codes.GetValueIndex(i));
  }
  if (arrow::is_binary_like(array.type_id()))
    return static_cast<const arrow::BinaryArray&>(array).GetView(i);
  if (arrow::is_large_binary_like(array.type_id()))
    return static_cast<const arrow::LargeBinaryArray&>(array).GetView(i);
  if (arrow::is_binary_view_like(array.type_id()))
    return static_cast<const arrow::BinaryViewArray&>(array).GetView(i);
  refuse("categories of the type {} are not supported", array.type()->ToString());
}

void refuse_nulls(const arrow::Array& array, uint64_t first_row, int64_t values_per_row) {
  for (int64_t i = 0; array.null_count() > 0 && i < array.length(); ++i) {
    if (array.IsNull(i)) refuse("row {}: a value is missing", first_row + i / values_per_row);
  }
}

template <typename List>
std::shared_ptr<arrow::Array> flatten(const arrow::Array& array, std::vector<int64_t>& shape,
                                      uint64_t first_row) {
  const auto& list = static_cast<const List&>(array);
  for (int64_t i = 0; i < list.length(); ++i) {
    if (list.value_length(i) != list.value_length(0))
      refuse("row {}: its list differs in length from those before it",
             first_row + i / (list.length() / shape[0]));
  }
  shape.push_back(list.length() > 0 ? list.value_length(0) : 0);
  return checked(list.Flatten());
}

// Lists become further dimensions, and times stay integers in their own unit.
Array numbers_of(const std::shared_ptr<arrow::Array>& array, std::vector<int64_t> shape,
                 uint64_t first_row) {
  const arrow::Type::type id = array->type_id();
  refuse_nulls(*array, first_row, array->length() / shape[0]);
  std::shared_ptr<arrow::Array> inner;
  if (id == arrow::Type::LIST) inner = flatten<arrow::ListArray>(*array, shape, first_row);
  if (id == arrow::Type::LARGE_LIST)
    inner = flatten<arrow::LargeListArray>(*array, shape, first_row);
  if (id == arrow::Type::FIXED_SIZE_LIST)
    inner = flatten<arrow::FixedSizeListArray>(*array, shape, first_row);
  if (inner) return numbers_of(inner, shape, first_row);
  if (id == arrow::Type::BOOL) {
    std::vector<uint8_t> bytes(array->length());
    for (int64_t i = 0; i < array->length(); ++i)
      bytes[i] = static_cast<const arrow::BooleanArray&>(*array).Value(i);
    return make_array(DType::kBool, std::move(bytes), shape);
  }
  if (!arrow::is_numeric(id) && !arrow::is_temporal(id) && id != arrow::Type::DURATION)
    refuse("the type {} is not supported; to leave the column out, name it - in --columns",
           quote(array->type()->ToString()));
  const DTypeKind kind = arrow::is_floating(id)           ? DTypeKind::kFloat
                         : arrow::is_unsigned_integer(id) ? DTypeKind::kUnsigned
                                                          : DTypeKind::kSigned;
  const int size = array->type()->byte_width();
  return {*find_dtype(kind, size), shape,
          array->data()->GetValues<std::byte>(1, array->offset() * size), array};
}

class ArrowParquetFile : public ParquetFile {
 public:
  explicit ArrowParquetFile(const std::string& path) : reader_(open(path)) {
    check(reader_->GetSchema(&schema_));
  }

  std::vector<Column> columns() const override {
    std::vector<Column> list;
    for (const auto& field : schema_->fields()) {
      const arrow::DataType& type = *field->type();
      const bool is_time = arrow::is_temporal(type.id()) || type.id() == arrow::Type::DURATION;
      list.push_back({field->name(), is_text(type), arrow::is_integer(type.id()),
                      is_time ? split(type.ToString(), ",").front() : ""});
    }
    return list;
  }

  uint64_t rows() const override { return reader_->parquet_reader()->metadata()->num_rows(); }

  void read(size_t column, const std::function<void(const Run&)>& visit) override {
    // A row of a list or a text may be large.
    const arrow::DataType& type = *schema_->field(static_cast<int>(column))->type();
    reader_->set_batch_size(arrow::is_nested(type.id()) || is_text(type) ? 512 : 65536);
    const parquet::arrow::SchemaField* leaf = &reader_->manifest().schema_fields.at(column);
    while (!leaf->children.empty()) leaf = &leaf->children.front();
    std::vector<int> groups(reader_->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    const auto batches = checked(reader_->GetRecordBatchReader(groups, {leaf->column_index}));
    uint64_t row = 0;
    while (const auto batch = checked(batches->Next())) {
      const std::shared_ptr<arrow::Array> array = batch->column(0);
      if (array->length() == 0) continue;
      check(array->ValidateFull());
      Run run;
      if (is_text(*array->type())) {
        refuse_nulls(*array, row, 1);
        for (int64_t i = 0; i < array->length(); ++i) run.strings.push_back(string_at(*array, i));
      } else {
        run.numbers = numbers_of(array, {array->length()}, row);
      }
      visit(run);
      row += array->length();
    }
  }

 private:
  // Page by page, and from malloc, so that memory stays small and is given back.
  static std::unique_ptr<parquet::arrow::FileReader> open(const std::string& path) {
    arrow::MemoryPool* pool = arrow::system_memory_pool();
    parquet::ReaderProperties pages(pool);
    pages.enable_buffered_stream();
    pages.set_buffer_size(kMiB);
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties batches(false);
    batches.set_pre_buffer(false);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(checked(arrow::io::ReadableFile::Open(path, pool)), pages));
    return checked(builder.memory_pool(pool)->properties(batches)->Build());
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace
}  // namespace graphfeed

graphfeed::ParquetFile* graphfeed_open_parquet(const char* path) {
  return new graphfeed::ArrowParquetFile(path);
}
