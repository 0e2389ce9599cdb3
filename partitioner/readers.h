#pragma once

#include <string>
#include <utility>

#include "graphfeed/partitioner/partitioner.h"

// Users' files. Each reader takes .npy or CSV, told apart by content, and names the file in errors.
namespace graphfeed {

// From CSV: int64 if every value is an integer, bool if true or false, and otherwise float32.
// A single column gives one dimension.
Rows read_array(const std::string& path);

FeatureInput read_feature(const std::string& name, const std::string& path);

// Sources and destinations, from an array of shape (2, E) or (E, 2), or from two columns.
std::pair<Array, Array> read_edges(const std::string& path);

}  // namespace graphfeed
