#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Files in S3 and Google Cloud Storage. Arrow's file systems do the work, in a module that is
// loaded on first use. Credentials and endpoints come from the environment.
namespace graphfeed {

// True for any scheme, so that an unsupported one is rejected and not mistaken for a folder.
bool is_url(std::string_view path);

enum class ObjectKind { kAbsent, kFile, kFolder };

struct FolderEntry {
  std::string path;
  bool is_folder;
};

// Reads one object. Thread-safe.
class ObjectReader {
 public:
  virtual ~ObjectReader() = default;

  virtual uint64_t size() const = 0;
  // Throws unless it fills `out`.
  virtual void read(uint64_t offset, std::span<std::byte> out) const = 0;
};

// Writes one object. It appears, or replaces an earlier one, only at finish().
class ObjectWriter {
 public:
  virtual ~ObjectWriter() = default;

  virtual void append(std::span<const std::byte> bytes) = 0;
  virtual void finish() = 0;
};

// Thread-safe. Errors name the URL.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  virtual ObjectKind kind_of(const std::string& url) const = 0;
  // Lists a folder, without recursing. A folder that does not exist is empty.
  virtual std::vector<FolderEntry> list(const std::string& url) const = 0;
  virtual std::unique_ptr<ObjectReader> open(const std::string& url) const = 0;
  virtual std::unique_ptr<ObjectWriter> create(const std::string& url) const = 0;
  // Removes a file, or a folder and its contents. Does nothing if there is neither.
  virtual void remove(const std::string& url) const = 0;
};

const ObjectStore& object_store();

// Returns the path, or throws if it is a URL. For operations that need a file system.
std::string on_disk(const std::string& path);
// Makes a path absolute, and leaves a URL as it is.
std::string absolute_or_url(const std::string& path);

// For small files, on a disk or in a store.
std::string read_file_or_object(const std::string& path);

}  // namespace graphfeed

extern "C" [[gnu::visibility("default")]] const graphfeed::ObjectStore* graphfeed_object_store();
