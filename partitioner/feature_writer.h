#pragma once

#include "graphfeed/partitioner/array_writer.h"
#include "graphfeed/partitioner/ranked_graph.h"

// Puts the rows of a feature of the draft's schema in storage order.
namespace graphfeed {

// `indexes` is int64, with the place of each row.
void write_feature(FolderDraft& draft, ColumnId column, const std::string& name,
                   const PartitionStarts& starts, const Rows& rows, const Rows& indexes);

// `index_of` is by rank.
void write_node_feature(FolderDraft& draft, uint32_t type, uint32_t feature, const NodeRows& rows,
                        std::span<const NodeIndex> index_of);

// `index_of` is int64, with each row's edge index, or -1.
void write_edge_feature(FolderDraft& draft, uint32_t relation, uint32_t feature, const Rows& rows,
                        const Rows& index_of);

}  // namespace graphfeed
