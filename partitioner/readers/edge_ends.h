#pragma once

#include "graphfeed/partitioner/readers/column_roles.h"

namespace graphfeed {

// Sets the roles' IDs to the two columns that have the ends of edges, as far as `given`, their
// names or their order show. Otherwise it refuses the table.
void find_edge_ends(const InputTable& table, const EdgeColumns& given, const RelationName& name,
                    ColumnRoles& roles);

}  // namespace graphfeed
