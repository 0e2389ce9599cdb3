#pragma once

#include "graphfeed/partitioner/readers/column_roles.h"

namespace graphfeed {

// Sets `roles.ids` to the source and destination columns, going by `given`, the columns' names or
// their order. Throws if that is ambiguous.
void find_edge_ends(const InputTable& table, const EdgeColumns& given, const RelationName& name,
                    ColumnRoles& roles);

}  // namespace graphfeed
