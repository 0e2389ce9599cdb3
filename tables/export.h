#pragma once

#include <functional>
#include <span>
#include <string>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/proto/tables.pb.h"

namespace graphfeed::tables {

// Copies the nodes' rows to `out`.
using ReadRows = std::function<void(std::span<const NodeIndex> nodes, std::byte* out)>;

// Writes every node's ID and row, in order of ID, a block at a time. The path's extension gives the
// format. The files appear only when they are complete.
void export_table(const PartitionBook& book, const v1::Table& table, const std::string& path,
                  const ReadRows& read_rows);

}  // namespace graphfeed::tables
