#include "graphfeed/partitioner/dgl/tensor_file.h"

#include <algorithm>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/damage.h"

namespace graphfeed::dgl {
namespace {

constexpr uint64_t kTensorMagic = 0xDD5E40F096B4A13F;
constexpr uint64_t kTensorFileMagic = 0xDD5A9FBE3FA2443F;

constexpr uint64_t kMostNameBytes = 4096;
constexpr uint64_t kMostTensors = 65536;
constexpr uint32_t kMostDimensions = 32;
constexpr uint64_t kMostRowValues = uint64_t{1} << 32;

struct TensorHeader {
  uint32_t device;
  uint32_t device_index;
  uint32_t dimensions;
  uint8_t kind;
  uint8_t bits;
  uint16_t lanes;
};

// The kinds are DLPack's.
std::optional<DTypeKind> kind_with_code(uint8_t code) {
  if (code == 0) return DTypeKind::kSigned;
  if (code == 1) return DTypeKind::kUnsigned;
  if (code == 2) return DTypeKind::kFloat;
  if (code == 4) return DTypeKind::kBFloat;
  return std::nullopt;
}

DType dtype_of(const TensorHeader& header) {
  const auto kind = kind_with_code(header.kind);
  const auto dtype = kind ? find_dtype(*kind, header.bits / 8) : std::nullopt;
  if (!dtype || header.bits % 8 != 0 || header.lanes != 1) {
    damaged("a tensor has an unknown dtype (kind {}, {} bits, {} lanes)", header.kind, header.bits,
            header.lanes);
  }
  return *dtype;
}

}  // namespace

void Cursor::expect(uint64_t value, const char* what) {
  if (number() != value) damaged("byte {} does not start {}", offset_ - sizeof(value), what);
}

uint64_t Cursor::skip(uint64_t bytes) {
  const uint64_t start = offset_;
  move_to(saturating_add(start, bytes));
  return start;
}

void Cursor::move_to(uint64_t offset) {
  if (offset > file_->size())
    damaged("it is cut short: it has {} bytes, and needs at least {}", file_->size(), offset);
  offset_ = offset;
}

std::string Cursor::text() {
  const uint64_t size = number();
  if (size > kMostNameBytes) damaged("a name has {} bytes (valid: 0 to {})", size, kMostNameBytes);
  return file_->read_text(skip(size), size);
}

Rows Cursor::tensor() {
  expect(kTensorMagic, "a tensor");
  skip(sizeof(uint64_t));
  const auto header = number<TensorHeader>();
  const DType dtype = dtype_of(header);
  if (header.dimensions < 1 || header.dimensions > kMostDimensions)
    damaged("a tensor has {} dimensions (valid: 1 to {})", header.dimensions, kMostDimensions);
  std::vector<int64_t> shape;
  uint64_t bytes = size_of(dtype);
  // Checked separately, since an extent of 0 makes the byte count valid for any row shape.
  uint64_t row_values = 1;
  for (uint32_t axis = 0; axis < header.dimensions; ++axis) {
    const int64_t extent = shape.emplace_back(number<int64_t>());
    bytes = saturating_multiply(bytes, extent);
    if (axis > 0) row_values = saturating_multiply(row_values, std::max<uint64_t>(extent, 1));
    if (extent < 0 || row_values > kMostRowValues) damaged("a tensor has the extent {}", extent);
  }
  if (const uint64_t stored = number(); stored != bytes)
    damaged("a tensor has {} bytes, and its shape needs {}", stored, bytes);
  return rows_in(file_, skip(bytes), dtype, std::move(shape));
}

Table Cursor::table() {
  const uint64_t count = number();
  if (count > kMostTensors) damaged("a table has {} tensors (valid: 0 to {})", count, kMostTensors);
  Table tensors;
  while (tensors.size() < count) {
    const std::string key = text();
    if (!tensors.emplace(key, within(quote(key), [&] { return tensor(); })).second)
      damaged("it has {} twice", quote(key));
  }
  return tensors;
}

Table read_tensor_file(const std::string& path) {
  Cursor cursor(open_input(path));
  return within(quote(path), [&] {
    cursor.expect(kTensorFileMagic, "a file of DGL's tensors");
    const uint64_t count = cursor.number();
    Table tensors = cursor.table();
    if (tensors.size() != count) damaged("it has {} of {} tensors", tensors.size(), count);
    for (auto& [key, rows] : tensors) rows = located_in(std::move(rows), path);
    return tensors;
  });
}

}  // namespace graphfeed::dgl
