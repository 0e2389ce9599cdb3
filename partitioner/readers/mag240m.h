#pragma once

#include "graphfeed/partitioner/readers/graph_files.h"

// OGB's MAG240M has a layout of its own: .npy files in processed/, and pickles beside that.
namespace graphfeed {

// `path` is the data set's folder, or its `processed` folder.
bool is_mag240m(const std::string& path);
GraphFiles list_mag240m(const std::string& path, Workspace& workspace);

// OGB writes a relation as "author___writes___paper". `source` is for the error.
RelationName parse_triplet(const std::string& name, const std::string& source);

}  // namespace graphfeed
