#pragma once

#include <optional>

#include "graphfeed/common/time_unit.h"
#include "graphfeed/partitioner/disk_file.h"

namespace graphfeed {

// Reads a .npy file of any byte order and memory order.
Rows read_npy(const std::shared_ptr<const DiskFile>& file);

// The time unit, if the file has datetime64 or timedelta64, which are read as int64.
std::optional<TimeUnit> npy_time_unit(const std::shared_ptr<const DiskFile>& file);

// Reads sources and destinations from an array with the shape (2, E) or (E, 2).
std::pair<Rows, Rows> read_npy_pairs(const std::shared_ptr<const DiskFile>& file);

}  // namespace graphfeed
