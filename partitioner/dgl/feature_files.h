#pragma once

#include "graphfeed/partitioner/dgl/id_ranges.h"
#include "graphfeed/partitioner/dgl/tensor_file.h"

namespace graphfeed::dgl {

// For each type, its features by name, with a row for each per-type ID.
using FeaturesByType = std::vector<Table>;

// Both join the tensors of one file for each partition. The first takes keys to be TYPE/NAME. The
// second takes them to be types, and gives each tensor the name `name`.
FeaturesByType read_features(const std::vector<std::string>& paths, const IdRanges& ids);
FeaturesByType read_one_feature(const std::vector<std::string>& paths, const IdRanges& ids,
                                const std::string& name);

// A type as files name it: in full or, as DGL 0.9 did, by a relation's middle name alone.
std::optional<uint32_t> find_type(const IdRanges& ids, const std::string& name);

}  // namespace graphfeed::dgl
