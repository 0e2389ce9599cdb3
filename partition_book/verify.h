#pragma once

#include "graphfeed/partition_book/partition_book.h"

namespace graphfeed {

// Reads every array that `book` maps, and throws, naming the file, at the first whose checksum is
// not the recorded one.
void verify_checksums(const PartitionBook& book);

}  // namespace graphfeed
