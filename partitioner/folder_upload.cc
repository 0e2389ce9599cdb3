#include "graphfeed/partitioner/folder_upload.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partitioner/paths.h"

namespace graphfeed {
namespace {

// Lists paths relative to the folder, only as deep as a partition folder goes.
std::vector<std::string> names_in(const std::string& url) {
  std::vector<std::string> names;
  for (const FolderEntry& entry : list_folder(url)) {
    const std::string name = entry.path.substr(url.size() + 1);
    if (!entry.is_folder || !is_partition_file(name)) {
      names.push_back(name);
      continue;
    }
    for (const FolderEntry& inner : list_folder(entry.path))
      names.push_back(inner.path.substr(url.size() + 1));
  }
  return names;
}

}  // namespace

void check_replaceable_url(const std::string& given) {
  const std::string url = absolute_path(given);
  if (is_file(url)) refuse("{} exists and is not a folder", quote(url));
  const std::string bucket = url.substr(0, url.find('/', url.find("//") + 2));
  if (!is_folder(bucket)) refuse("the bucket {} does not exist", quote(bucket));
  for (const std::string& name : names_in(url)) {
    const bool is_foreign_manifest =
        name == file_names::kManifest &&
        read_file_or_object(join_path(url, name)).find(kFormatName) == std::string::npos;
    if (is_partition_file(name) && !is_foreign_manifest) continue;
    refuse("will not replace {}: it holds {}, which is not part of a partition folder", quote(url),
           quote(name));
  }
}

void upload_file(const std::string& path, const std::string& url, Workspace& workspace) {
  const auto file = open_input(path);
  const std::unique_ptr<ObjectWriter> object = object_store().create(url);
  for (uint64_t offset = 0; offset < file->size(); offset += kMiB) {
    const std::string block = file->read_text(offset, kMiB);
    object->append(std::as_bytes(std::span(block)));
    workspace.advance(block.size());
  }
  object->finish();
}

void clear_url(const std::string& given) {
  const std::string url = absolute_path(given);
  check_replaceable_url(url);
  object_store().remove(join_path(url, file_names::kManifest));
  for (const std::string& name : names_in(url)) object_store().remove(join_path(url, name));
}

void upload_files(const std::map<std::string, std::string>& files, const std::string& given,
                  Workspace& workspace) {
  const std::string url = absolute_path(given);
  uint64_t total = 0;
  for (const auto& [name, path] : files) total += open_input(path)->size();
  workspace.begin("uploading to " + quote(url), total);
  for (const bool is_last : {false, true}) {
    for (const auto& [name, path] : files) {
      if (is_last == (name == file_names::kManifest))
        upload_file(path, join_path(url, name), workspace);
    }
  }
}

}  // namespace graphfeed
