#pragma once

#include <cstdint>
#include <span>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// A sparse file of fixed size. It has no name in any file system, so it lives exactly as long as a
// descriptor or mapping of it does. `label` shows in /proc.
UniqueFd create_shared_memory(const char* label, uint64_t size);

// Allocates pages for bytes [from, to) of the file, so that running out of memory is an error and
// not a SIGBUS. `mapped` is where the whole file is mapped.
void reserve_pages(const UniqueFd& file, std::byte* mapped, uint64_t from, uint64_t to);

}  // namespace graphfeed
