#pragma once

#include "graphfeed/common/time_unit.h"
#include "graphfeed/partitioner/rows.h"

// Times from one unit to another.
namespace graphfeed {

// As int64. A time that would change is refused once it is read. Floats count to the microsecond.
Rows change_unit(const Rows& times, TimeUnit from, TimeUnit to);

// Whether int64 holds every one in the finer unit. This reads them.
bool fit_unit(const Rows& times, TimeUnit from, TimeUnit to);

// As float64, from integers.
Rows to_fractions(const Rows& times, TimeUnit from, TimeUnit to);

}  // namespace graphfeed
