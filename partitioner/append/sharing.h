#pragma once

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/partitioner/array_writer.h"

// Lets a version share files with the previous one, while keeping the number of files bounded.
namespace graphfeed {

// The book's arrays and files in one partition or, without `part`, at the top level.
Contents contents_of(const PartitionBook& book, std::optional<uint32_t> part);

// Returns a writer for `bytes` more at the end of one of the book's arrays. They become a new
// piece. If the array already has too many pieces, its last pieces are rewritten with them as one.
ArrayWriter extend_array(FolderDraft& draft, const PartitionBook& book, const std::string& array,
                         uint64_t bytes);

// Copies arrays out of earlier files that are mostly unused, or that exceed the limit on shared
// files, so that those files can be pruned.
void gather_leftovers(FolderDraft& draft, const PartitionBook& book);

}  // namespace graphfeed
