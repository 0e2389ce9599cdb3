#include "graphfeed/partitioner/dgl/original_ids.h"

#include <algorithm>
#include <filesystem>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/damage.h"
#include "graphfeed/partitioner/dgl/local_graph.h"
#include "graphfeed/partitioner/readers/torch_file.h"

namespace graphfeed::dgl {
namespace {

constexpr const char* kFeatureName = "orig_id";

bool is_there(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

std::string type_name(const PickleValue& key) {
  if (key.kind != PickleValue::Kind::kSequence) return key.as_text();
  return key.item(0).as_text() + ":" + key.item(1).as_text() + ":" + key.item(2).as_text();
}

// The file holds a dict of tensors by type, or just the tensor if there is one type.
FeaturesByType read_mapping(const std::string& path, const IdRanges& ids, Workspace& workspace) {
  const TorchFile file(path, workspace);
  const PickleValue& root = file.root();
  FeaturesByType found(ids.types());
  if (TorchFile::is_tensor(root) && ids.types() == 1) {
    found.front().emplace(kFeatureName, file.integers(root));
    return found;
  }
  if (root.items.empty() || root.kind == PickleValue::Kind::kSequence)
    damaged("it is not GraphStorm's dict of original IDs by type; move it away to do without");
  for (size_t i = 0; i + 1 < root.items.size(); i += 2) {
    const std::string name = type_name(*root.items[i]);
    const auto type = find_type(ids, name);
    if (!type) damaged("{} is not a type in the JSON", quote(name));
    if (!found[*type].emplace(kFeatureName, file.integers(*root.items[i + 1])).second)
      damaged("it has {} twice", quote(name));
  }
  return found;
}

}  // namespace

std::map<uint32_t, Rows> add_original_ids(const RowFiles& files, const IdRanges& ids,
                                          const std::string& noun, FeaturesByType& features,
                                          Workspace& workspace) {
  const bool by_part = std::ranges::any_of(files.original_ids, is_there);
  if (!by_part && !is_there(files.mapping)) {
    workspace.note(std::format("original {} IDs: no file of them is in the folder", noun));
    return {};
  }
  const std::string source = quote(by_part ? files.original_ids.front() : files.mapping);
  const FeaturesByType found =
      by_part ? read_one_feature(files.original_ids, ids, kFeatureName)
              : within(source, [&] { return read_mapping(files.mapping, ids, workspace); });
  workspace.note(std::format("original {} IDs: the feature {}, from {}{}", noun,
                             quote(kFeatureName), source, by_part ? " and the like" : ""));
  std::map<uint32_t, Rows> added;
  for (uint32_t type = 0; type < ids.types(); ++type) {
    if (found[type].empty()) continue;
    const std::string name = quote(ids.names()[type]);
    const Rows& rows = added[type] = within(source, [&] {
      return integer_column(found[type].at(kFeatureName), "the IDs of " + name, ids.count(type));
    });
    if (!features[type].emplace(kFeatureName, rows).second)
      workspace.note(std::format("{} keeps its own feature {}", name, quote(kFeatureName)));
  }
  return added;
}

}  // namespace graphfeed::dgl
