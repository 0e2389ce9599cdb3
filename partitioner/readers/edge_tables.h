#pragma once

#include "graphfeed/partitioner/readers/table_use.h"

// Interprets what an edge table says about its edges' direction, node kinds and relations.
namespace graphfeed {

// Whether a column such as Gephi's "Type" calls every edge undirected. Throws on a mix.
bool says_undirected(const std::vector<FeatureInput>& features, const std::string& label);

// Handles one triangle of a symmetric matrix. A diagonal entry must stay one edge, so if there are
// any, this adds the other entries' reverses itself and clears `undirected`.
void mirror_triangle(RelationInput& edges, const std::string& label, Workspace& workspace);

// Checks an untyped graph whose end columns are named as two kinds of thing. An ID in both columns
// would merge two things into one node, so this then throws or, if the names are unclear, warns.
void check_ends_are_alike(const TableUse& use, const RelationInput& edges, const std::string& path,
                          Workspace& workspace);

// Splits edges by their last feature, whose category replaces "*" in the relation's name.
std::vector<RelationInput> split_by_relation(RelationInput edges, Workspace& workspace);

}  // namespace graphfeed
