#include "graphfeed/partitioner/dgl/torch_file.h"

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/damage.h"

namespace graphfeed::dgl {
namespace {

using Kind = PickleValue::Kind;

std::string top_folder(const ZipArchive& archive) {
  const std::string first = archive.names().empty() ? "" : archive.names().front();
  std::string folder = first.substr(0, first.find('/') + 1);
  if (!archive.has(folder + "data.pkl")) damaged("it has no data.pkl, as torch.save would write");
  return folder;
}

DType dtype_of_storage(const PickleValue& storage_class) {
  if (storage_class.text == "torch\nLongStorage") return DType::kInt64;
  if (storage_class.text == "torch\nIntStorage") return DType::kInt32;
  if (storage_class.text == "torch\nShortStorage") return DType::kInt16;
  if (storage_class.text == "torch\nCharStorage") return DType::kInt8;
  if (storage_class.text == "torch\nByteStorage") return DType::kUInt8;
  damaged("a tensor is kept in a {}, where integers are expected", quote(storage_class.text));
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
  if (!is_tensor(tensor) || tensor.arguments->item(0).kind != Kind::kPersistent)
    damaged("its pickle does not have a tensor where one is expected");
  const PickleValue& storage = *tensor.arguments->item(0).arguments;
  const int64_t first = tensor.arguments->item(1).as_integer();
  const PickleValue& shape = tensor.arguments->item(2);
  const int64_t count = shape.item(0).as_integer();
  const int64_t stride = tensor.arguments->item(3).item(0).as_integer();
  if (shape.items.size() != 1 || first < 0 || count < 0 || (count > 1 && stride != 1))
    damaged("a tensor is not a flat, contiguous list");
  const DType dtype = dtype_of_storage(storage.item(1));
  return rows_in(archive_.extract(folder_ + "data/" + storage.item(2).as_text(), workspace_),
                 saturating_multiply(first, size_of(dtype)), dtype, {count});
}

}  // namespace graphfeed::dgl
