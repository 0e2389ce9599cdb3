#include "graphfeed/common/os/object_store.h"

#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/file.h"
#include "graphfeed/common/os/module.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

bool is_url(std::string_view path) {
  const size_t colon = path.find("://");
  return colon != 0 && colon != path.npos && path.find('/') == colon + 1;
}

const ObjectStore& object_store() {
  static const ObjectStore* const kLoaded = reinterpret_cast<decltype(&graphfeed_object_store)>(
      find_in_module("graphfeed-object-store.so", "graphfeed_object_store"))();
  return *kLoaded;
}

std::string on_disk(const std::string& path) {
  if (!is_url(path)) return path;
  refuse(
      "{} is in an object store, from where a folder can only be served; copy it to a disk first",
      quote(path.substr(0, path.find_first_of("@?"))));
}

std::string absolute_or_url(const std::string& path) {
  return is_url(path) ? path : std::filesystem::absolute(path).string();
}

std::string read_file_or_object(const std::string& path) {
  if (!is_url(path)) return read_file(path);
  const std::unique_ptr<ObjectReader> object = object_store().open(path);
  std::string text(object->size(), '\0');
  object->read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace graphfeed
