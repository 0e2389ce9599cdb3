#pragma once

#include "graphfeed/partitioner/readers/table.h"

// Input tables from arrays, and from NumPy's and SciPy's files. A table of edges has a column for
// each end. Any other has one column, which is the whole array.
namespace graphfeed {

std::unique_ptr<InputTable> table_of_array(const Rows& rows, std::optional<TimeUnit> unit,
                                           const std::string& label);

std::unique_ptr<InputTable> open_npy_table(const std::string& path, Purpose purpose,
                                           Workspace& workspace);

// Reads a sparse matrix, or one array: the only one, or the one that `member` names.
std::unique_ptr<InputTable> open_npz_table(const std::string& path, Purpose purpose,
                                           const std::optional<std::string>& member,
                                           Workspace& workspace);

}  // namespace graphfeed
