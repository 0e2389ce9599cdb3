#include "graphfeed/partitioner/readers/torch_file.h"

#include <boost/locale/encoding_utf.hpp>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

using Kind = PickleValue::Kind;

std::string top_folder(const ZipArchive& archive) {
  const std::string first = archive.names().empty() ? "" : archive.names().front();
  std::string folder = first.substr(0, first.find('/') + 1);
  if (!archive.has(folder + "data.pkl"))
    fail(ErrorCode::kDamagedData, "it has no data.pkl, as torch.save would write");
  return folder;
}

DType dtype_of_storage(const PickleValue& storage_class) {
  if (storage_class.text == "torch\nLongStorage") return DType::kInt64;
  if (storage_class.text == "torch\nIntStorage") return DType::kInt32;
  if (storage_class.text == "torch\nShortStorage") return DType::kInt16;
  if (storage_class.text == "torch\nCharStorage") return DType::kInt8;
  if (storage_class.text == "torch\nByteStorage") return DType::kUInt8;
  fail(ErrorCode::kDamagedData, "a tensor is kept in a {}, where integers are expected",
       quote(storage_class.text));
}

// An array's state is a version, the shape, the dtype, the order and the bytes. Protocol 2 has no
// bytes type, and so writes a call that encodes a string as Latin-1.
Rows numpy_integers(const PickleValue& array) {
  const PickleValue& state = array.state ? *array.state : array;
  const PickleValue& dtype = state.item(2);
  const PickleValue& data = state.item(4);
  if (state.item(1).items.size() != 1 || !dtype.arguments || !dtype.state || !data.arguments ||
      dtype.arguments->item(0).text != "i8" || dtype.state->item(1).text != "<")
    fail(ErrorCode::kDamagedData, "an array is not a flat list of int64");
  const int64_t count = state.item(1).item(0).as_integer();
  if (count == 0) return {};
  const auto codes = boost::locale::conv::utf_to_utf<char16_t>(data.arguments->item(0).as_text());
  if (std::cmp_not_equal(codes.size() / sizeof(int64_t), count))
    fail(ErrorCode::kDamagedData, "an array does not have the {} numbers that its shape declares",
         count);
  return make_array(DType::kInt64, std::vector<uint8_t>(codes.begin(), codes.end()), {count});
}

}  // namespace

TorchFile::TorchFile(const std::string& path, Workspace& workspace)
    : workspace_(workspace),
      archive_(path),
      folder_(top_folder(archive_)),
      pickle_(read_member("data.pkl")) {
  if (archive_.has(folder_ + "byteorder") && read_member("byteorder") != "little")
    refuse("it was not written on a little-endian machine");
}

std::string TorchFile::read_member(const std::string& name) const {
  const auto file = archive_.extract(folder_ + name, workspace_);
  workspace_.require(saturating_multiply(file->size(), Pickle::kMostExpansion), "its " + name);
  return file->read_text(0, file->size());
}

bool TorchFile::is_tensor(const PickleValue& value) {
  return value.kind == Kind::kCall && value.callee->text == "torch._utils\n_rebuild_tensor_v2";
}

Rows TorchFile::integers(const PickleValue& tensor) const {
  if (tensor.kind == Kind::kCall && tensor.callee->text.ends_with("multiarray\n_reconstruct"))
    return numpy_integers(tensor);
  if (!is_tensor(tensor) || tensor.arguments->item(0).kind != Kind::kPersistent)
    fail(ErrorCode::kDamagedData, "its pickle does not have a tensor where one is expected");
  const PickleValue& storage = *tensor.arguments->item(0).arguments;
  const int64_t first = tensor.arguments->item(1).as_integer();
  const PickleValue& shape = tensor.arguments->item(2);
  const int64_t count = shape.item(0).as_integer();
  const int64_t stride = tensor.arguments->item(3).item(0).as_integer();
  if (shape.items.size() != 1 || first < 0 || count < 0 || (count > 1 && stride != 1))
    fail(ErrorCode::kDamagedData, "a tensor is not a flat, contiguous list");
  const DType dtype = dtype_of_storage(storage.item(1));
  return rows_in(archive_.extract(folder_ + "data/" + storage.item(2).as_text(), workspace_),
                 saturating_multiply(first, size_of(dtype)), dtype, {count});
}

}  // namespace graphfeed
