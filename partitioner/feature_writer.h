#pragma once

#include "graphfeed/partitioner/array_file.h"
#include "graphfeed/partitioner/ranked_graph.h"

// Puts features' rows in storage order. They are the last features of their type or relation in the
// draft's schema.
namespace graphfeed {

// `index_of` is by rank.
void write_node_features(FolderDraft& draft, uint32_t type, const std::vector<NodeRows>& features,
                         std::span<const NodeIndex> index_of);

// `index_of` is int64, by edge ID. An edge's mirror image gets its row.
void write_edge_features(FolderDraft& draft, uint32_t relation, const std::vector<Rows>& features,
                         const Rows& index_of);

}  // namespace graphfeed
