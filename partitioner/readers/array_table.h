#pragma once

#include "graphfeed/partitioner/readers/table.h"

// Arrays, and NumPy's and SciPy's files. For edges a table has a column for each end, and otherwise
// one column that is the whole array.
namespace graphfeed {

std::unique_ptr<InputTable> table_of_array(const Rows& rows, std::optional<TimeUnit> unit,
                                           const std::string& label);

std::unique_ptr<InputTable> open_npy_table(const std::string& path, Purpose purpose,
                                           Workspace& workspace);

// A sparse matrix, or one array: the only one, or the one that `member` names.
std::unique_ptr<InputTable> open_npz_table(const std::string& path, Purpose purpose,
                                           const std::optional<std::string>& member,
                                           Workspace& workspace);

}  // namespace graphfeed
