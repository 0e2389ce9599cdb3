#pragma once

#include <map>
#include <string>

#include "graphfeed/tables/placement.h"

namespace graphfeed::tables {

// A job's tables, as all their owners see them. A table that any of them lacks or has lost has a
// loss, and what not all of them agree on is left unset.
using Census = std::map<TableKey, v1::ShardState>;

Census take_census(Placement& placement, const std::string& job);

// For messages.
std::string list_tables(const Census& census);

}  // namespace graphfeed::tables
