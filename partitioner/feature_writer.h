#pragma once

#include "graphfeed/partitioner/array_writer.h"
#include "graphfeed/partitioner/ranked_graph.h"

// These functions write one feature of the draft's schema, with its rows in storage order.
namespace graphfeed {

// `indexes` is int64, with the storage index of each row.
void write_feature(FolderDraft& draft, ColumnId column, const std::string& name,
                   const PartitionStarts& starts, const Rows& rows, const Rows& indexes);

// `index_of` maps a node's rank to its index.
void write_node_feature(FolderDraft& draft, uint32_t type, uint32_t feature, const NodeRows& rows,
                        std::span<const NodeIndex> index_of);

// `index_of` is int64, with each row's edge index, or -1.
void write_edge_feature(FolderDraft& draft, uint32_t relation, uint32_t feature, const Rows& rows,
                        const Rows& index_of);

}  // namespace graphfeed
