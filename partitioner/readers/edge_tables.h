#pragma once

#include "graphfeed/partitioner/readers/table_use.h"

// What an edge table says beyond its rows: their direction, their ends' kinds and their relations.
namespace graphfeed {

// Whether a column such as Gephi's "Type" calls every edge undirected. Refuses a mix.
bool says_undirected(const std::vector<FeatureInput>& features, const std::string& label);

// For one triangle of a symmetric matrix. An entry on the diagonal is one edge, so if there are
// any, this adds the others' reverses itself.
void mirror_triangle(RelationInput& edges, const std::string& label, Workspace& workspace);

// Refuses ends that are named as two kinds of thing, if one type would make one node of two.
void check_ends_are_alike(const TableUse& use, const RelationInput& edges, const std::string& path,
                          Workspace& workspace);

// The last feature has each edge's relation, whose text takes the place of "*" in the name.
std::vector<RelationInput> split_by_relation(RelationInput edges, Workspace& workspace);

}  // namespace graphfeed
