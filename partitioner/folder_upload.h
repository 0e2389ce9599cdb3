#pragma once

#include "graphfeed/partitioner/staged_folder.h"
#include "graphfeed/partitioner/workspace.h"

// A partition folder in an object store has the same files as on a disk.
namespace graphfeed {

// Throws if the URL holds anything but a partition folder's files.
void check_replaceable_url(const std::string& given);

// An object store cannot rename a folder. So clear_url() removes graph.json first and
// upload_files() writes it last, and in between the folder cannot be opened. `files` maps each name
// within the folder to a local path.
void clear_url(const std::string& given);
void upload_files(const std::map<std::string, std::string>& files, const std::string& given,
                  Workspace& workspace);

void upload_file(const std::string& path, const std::string& url, Workspace& workspace);

}  // namespace graphfeed
