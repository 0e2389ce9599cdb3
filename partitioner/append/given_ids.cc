#include "graphfeed/partitioner/append/given_ids.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

GivenIds::GivenIds(const PartitionBook& book, uint32_t type, const NodeTypeInput& input,
                   const Workspace& workspace)
    : book_(book), type_(type) {
  if (!input.strings) return;
  const StringIds& stored = book.string_ids(type);
  if (input.strings->order)
    refuse("a folder whose strings are not in order cannot be appended; give its own input");
  constexpr const char* kWhat = "the strings that are given";
  offsets_ = workspace.load<uint64_t>(input.strings->offsets, kWhat);
  text_ = workspace.load<char>(input.strings->bytes, kWhat);
  keys_ =
      std::make_shared<LargeVector<UserId>>(workspace.allocate<UserId>(offsets_.size() - 1, kWhat));
  for (auto unknown = static_cast<UserId>(stored.count()); UserId& key : *keys_) {
    key = stored.encode(string_of(unknown)).value_or(unknown);
    ++unknown;
  }
}

Rows GivenIds::keys_of(const IdList& list) const {
  Rows ids = as_integers(list.rows, list.what);
  if (!keys_) return ids;
  return map_integers(ids, [keys = keys_](int64_t number) { return keys->at(number); });
}

std::string_view GivenIds::string_of(UserId key) const {
  const StringIds& stored = book_.string_ids(type_);
  if (std::cmp_less(key, stored.count())) return stored.decode(key);
  const uint64_t number = key - stored.count();
  return {text_.data() + offsets_[number], offsets_[number + 1] - offsets_[number]};
}

std::string GivenIds::label(UserId key) const {
  return keys_ ? quote(string_of(key)) : std::to_string(key);
}

NodeTypeInput GivenIds::with_keys(NodeTypeInput input) const {
  const std::string noun = book_.schema().node_noun(type_);
  const auto change = [&](std::optional<Rows>& ids, const std::string& what) {
    if (ids) ids = keys_of({*ids, what});
  };
  change(input.ids, noun + " IDs");
  for (FeatureInput& feature : input.features)
    change(feature.ids, std::format("the IDs of {} feature {}", noun, quote(feature.name)));
  if (input.assignment) change(input.assignment->ids, "the IDs of the " + noun + " assignment");
  for (MaskInput& mask : input.masks)
    mask.ids = keys_of({mask.ids, noun + " split " + quote(mask.name)});
  return input;
}

LargeVector<NodeIndex> GivenIds::indexes_of(const IdList& keys, const Workspace& workspace) const {
  auto indexes = workspace.load<NodeIndex>(keys.rows, keys.what);
  for (uint64_t row = 0; row < indexes.size(); ++row) {
    const auto key = static_cast<UserId>(indexes[row]);
    const std::optional<NodeIndex> index = book_.ids(type_).find(key);
    if (!index) {
      refuse("{}: {} at {} is not a known {} of the partition folder", keys.what, label(key),
             keys.rows.where(row), book_.schema().node_noun(type_));
    }
    indexes[row] = *index;
  }
  return indexes;
}

}  // namespace graphfeed
