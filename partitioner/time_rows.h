#pragma once

#include "graphfeed/common/time_unit.h"
#include "graphfeed/partitioner/rows.h"

// Converts times from one unit to another.
namespace graphfeed {

// Converts to int64. Reading throws on a time that cannot be converted exactly. Floats are first
// rounded to the microsecond, or to `from` if that is finer.
Rows change_unit(const Rows& times, TimeUnit from, TimeUnit to);

// Whether every time fits in int64 in the finer unit `to`. Reads all rows.
bool fit_unit(const Rows& times, TimeUnit from, TimeUnit to);

// Converts integer times to float64.
Rows to_fractions(const Rows& times, TimeUnit from, TimeUnit to);

}  // namespace graphfeed
