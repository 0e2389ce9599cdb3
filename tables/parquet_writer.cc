#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/io/interfaces.h>
#include <arrow/table.h>
#include <arrow/util/bitmap_builders.h>
#include <parquet/arrow/writer.h>

#include <ranges>

#include "export_writer.h"
#include "graphfeed/common/error.h"

namespace graphfeed::tables {
namespace {

void check(const arrow::Status& status) {
  if (!status.ok()) fail(ErrorCode::kOperatingSystem, "cannot write Parquet: {}", status.message());
}

template <typename T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return *std::move(result);
}

class SinkStream : public arrow::io::OutputStream {
 public:
  explicit SinkStream(ExportWriter::Sink sink) : sink_(std::move(sink)) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }

  arrow::Status Write(const void* data, int64_t size) override {
    try {
      sink_({static_cast<const std::byte*>(data), static_cast<size_t>(size)});
    } catch (const Error& error) {
      return arrow::Status::IOError(error.what());
    }
    position_ += size;
    return arrow::Status::OK();
  }

 private:
  ExportWriter::Sink sink_;
  int64_t position_ = 0;
};

std::shared_ptr<arrow::DataType> type_of(DType dtype) {
  // In the order of DType.
  const std::array types{arrow::boolean(), arrow::int8(),    arrow::int16(),   arrow::int32(),
                         arrow::int64(),   arrow::uint8(),   arrow::uint16(),  arrow::uint32(),
                         arrow::uint64(),  arrow::float16(), arrow::float32(), arrow::float32(),
                         arrow::float64()};
  return types.at(static_cast<size_t>(dtype));
}

// Borrows the bytes, unless they are bools.
std::shared_ptr<arrow::Array> to_array(DType dtype, std::span<const std::byte> bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  const auto buffer =
      dtype == DType::kBool
          ? checked(arrow::internal::BytesToBits(std::vector(data, data + bytes.size())))
          : std::make_shared<arrow::Buffer>(data, std::ssize(bytes));
  const auto count = static_cast<int64_t>(bytes.size() / size_of(dtype));
  return arrow::MakeArray(arrow::ArrayData::Make(type_of(dtype), count, {nullptr, buffer}, 0));
}

class ParquetWriter : public ExportWriter {
 public:
  ParquetWriter(Layout layout, const Sink& sink) : layout_(std::move(layout)) {
    // Learnt values neither repeat nor compress, and their range tells a reader nothing.
    parquet::WriterProperties::Builder properties;
    properties.disable_dictionary()->disable_statistics()->enable_statistics("id");
    writer_ = checked(parquet::arrow::FileWriter::Open(
        *to_table({})->schema(), arrow::default_memory_pool(), std::make_shared<SinkStream>(sink),
        properties.build(), parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  }

  void write(const Block& block) override {
    check(writer_->WriteTable(*to_table(block), static_cast<int64_t>(block.count)));
  }

  void finish() override { check(writer_->Close()); }

 private:
  std::shared_ptr<arrow::Table> to_table(const Block& block) const {
    std::shared_ptr<arrow::Array> ids = to_array(DType::kInt64, std::as_bytes(block.ids));
    if (layout_.longest_string) {
      arrow::StringBuilder strings;
      for (const std::string_view string : block.strings) check(strings.Append(string));
      ids = checked(strings.Finish());
    }
    std::shared_ptr<arrow::Array> values = to_array(layout_.rows.dtype, block.rows);
    for (const int64_t extent : std::views::reverse(layout_.rows.row_shape))
      values = checked(arrow::FixedSizeListArray::FromArrays(values, static_cast<int32_t>(extent)));
    return arrow::Table::Make(arrow::schema({arrow::field("id", ids->type(), false),
                                             arrow::field("value", values->type(), false)}),
                              {ids, values});
  }

  Layout layout_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace
}  // namespace graphfeed::tables

graphfeed::tables::ExportWriter* graphfeed_make_parquet_writer(
    const graphfeed::tables::ExportWriter::Layout& layout,
    const graphfeed::tables::ExportWriter::Sink& sink) {
  return new graphfeed::tables::ParquetWriter(layout, sink);
}
