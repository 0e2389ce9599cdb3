#include "graphfeed/partitioner/dgl/feature_files.h"

#include <functional>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/damage.h"

namespace graphfeed::dgl {
namespace {

struct Owner {
  uint32_t type;
  std::string name;
};

using KeyReader = std::function<std::optional<Owner>(const std::string& key)>;

// A partition with none of the type's rows may lack the tensor, or give it any shape.
Rows join_parts(const std::string& key, uint32_t type, const std::vector<Table>& tables,
                const std::vector<std::string>& paths, const IdRanges& ids) {
  std::vector<Rows> runs;
  Rows empty;
  for (uint32_t part = 0; part < tables.size(); ++part) {
    const uint64_t needed = ids.per_type(part, type).size();
    const auto found = tables[part].find(key);
    if (found == tables[part].end()) {
      if (needed == 0) continue;
      damaged("{}: it lacks {}, which another partition has", quote(paths[part]), quote(key));
    }
    const Rows& rows = found->second;
    if (rows.count() != needed) {
      damaged("{}: {} has {} rows, and the JSON gives this partition {}", quote(paths[part]),
              quote(key), rows.count(), needed);
    }
    (needed > 0 ? runs.emplace_back() : empty) = rows;
  }
  if (runs.empty()) return empty;
  return within(quote(key), [&] { return concatenate(std::move(runs)); });
}

FeaturesByType join_files(const std::vector<std::string>& paths, const IdRanges& ids,
                          const KeyReader& read_key) {
  std::vector<Table> tables;
  tables.reserve(paths.size());
  std::map<std::string, std::string> first_file_with;
  for (const std::string& path : paths) {
    for (const auto& [key, rows] : tables.emplace_back(read_tensor_file(path)))
      first_file_with.emplace(key, path);
  }
  FeaturesByType features(ids.types());
  for (const auto& [key, path] : first_file_with) {
    const std::optional<Owner> owner = read_key(key);
    if (!owner || !is_utf8(key))
      damaged("{}: {} is not of any type in the JSON", quote(path), quote(key));
    const Rows rows = join_parts(key, owner->type, tables, paths, ids);
    if (!features[owner->type].emplace(owner->name, rows).second)
      damaged("{}: {} is there under another key too", quote(path), quote(key));
  }
  return features;
}

}  // namespace

std::optional<uint32_t> find_type(const IdRanges& ids, const std::string& name) {
  if (const auto type = ids.find(name)) return type;
  std::vector<uint32_t> matches;
  for (uint32_t type = 0; type < ids.types(); ++type) {
    if (ids.names()[type].find(":" + name + ":") != std::string::npos) matches.push_back(type);
  }
  return matches.size() == 1 ? std::optional(matches.front()) : std::nullopt;
}

FeaturesByType read_features(const std::vector<std::string>& paths, const IdRanges& ids) {
  return join_files(paths, ids, [&](const std::string& key) -> std::optional<Owner> {
    // Both the type and the name may hold slashes.
    for (size_t end = key.size(); end-- > 1;) {
      if (key[end - 1] != '/') continue;
      if (const auto type = find_type(ids, key.substr(0, end - 1)))
        return Owner{*type, key.substr(end)};
    }
    return std::nullopt;
  });
}

FeaturesByType read_one_feature(const std::vector<std::string>& paths, const IdRanges& ids,
                                const std::string& name) {
  return join_files(paths, ids, [&](const std::string& key) {
    const auto type = find_type(ids, key);
    return type ? std::optional(Owner{*type, name}) : std::nullopt;
  });
}

}  // namespace graphfeed::dgl
