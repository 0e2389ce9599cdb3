#pragma once

#include "graphfeed/partitioner/dgl/id_ranges.h"
#include "graphfeed/partitioner/dgl/tensor_file.h"

namespace graphfeed::dgl {

// For each type, its features by name, with a row for each per-type ID.
using FeaturesByType = std::vector<Table>;

// Both concatenate tensors from one file per partition. read_features() expects keys of the form
// TYPE/NAME. read_one_feature() expects keys that are types, and calls each tensor `name`.
FeaturesByType read_features(const std::vector<std::string>& paths, const IdRanges& ids);
FeaturesByType read_one_feature(const std::vector<std::string>& paths, const IdRanges& ids,
                                const std::string& name);

// Finds a type by its name in a file: in full or, as DGL 0.9 wrote it, a relation's middle name.
std::optional<uint32_t> find_type(const IdRanges& ids, const std::string& name);

}  // namespace graphfeed::dgl
