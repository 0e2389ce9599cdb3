#pragma once

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/partitioner/array_writer.h"

// How a version shares files with the one before, and keeps their number bounded.
namespace graphfeed {

// What the book has of the top-level arrays, or of one partition's.
Contents contents_of(const PartitionBook& book, std::optional<uint32_t> part);

// For so many more bytes at the end of one of the book's arrays. They become a piece of their own,
// unless the array has too many: then the latest pieces are written again with them.
ArrayWriter extend_array(FolderDraft& draft, const PartitionBook& book, const std::string& array,
                         uint64_t bytes);

// Copies the arrays that are left in files which are mostly unused, or too many, so that those
// files can be pruned.
void gather_leftovers(FolderDraft& draft, const PartitionBook& book);

}  // namespace graphfeed
