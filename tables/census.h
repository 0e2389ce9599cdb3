#pragma once

#include <map>
#include <string>

#include "graphfeed/tables/placement.h"

namespace graphfeed::tables {

// A job's tables, merged from the reports of all owners. A table that any owner lacks or has lost
// gets a `lost_reason`. Fields on which the owners disagree are left unset.
using Census = std::map<TableKey, v1::ShardState>;

Census take_census(Placement& placement, const std::string& job);

// For messages.
std::string list_tables(const Census& census);

}  // namespace graphfeed::tables
