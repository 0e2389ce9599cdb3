#pragma once

#include "graphfeed/partitioner/staged_folder.h"
#include "graphfeed/partitioner/workspace.h"

// A partition folder in an object store has the same files as on a disk.
namespace graphfeed {

// Refuses a URL that holds anything but a partition folder's files.
void check_replaceable_url(const std::string& given);

// A store cannot rename a folder. So the first of these removes graph.json before the rest, the
// second writes it after the rest, and in between nothing opens. `files` has their paths by name.
void clear_url(const std::string& given);
void upload_files(const std::map<std::string, std::string>& files, const std::string& given,
                  Workspace& workspace);

void upload_file(const std::string& path, const std::string& url, Workspace& workspace);

}  // namespace graphfeed
