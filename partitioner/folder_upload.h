#pragma once

#include "graphfeed/partitioner/staged_folder.h"
#include "graphfeed/partitioner/workspace.h"

// A partition folder in an object store has the same files as on a disk.
namespace graphfeed {

// Refuses a URL that holds anything but a partition folder's files.
void check_replaceable_url(const std::string& given);

// A store cannot rename a folder. So graph.json is removed first and written last, and in between
// nothing opens.
void upload_folder(const StagedFolder& staged, const std::string& given, Workspace& workspace);

}  // namespace graphfeed
