#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/contents.h"

namespace graphfeed {

// Maps the arrays of one version of a folder, each as contiguous memory. A file that holds many
// arrays is mapped once, and the pieces of one array are mapped side by side.
class MappedArrays {
 public:
  using FileIdentity = std::pair<dev_t, ino_t>;

  // Pages that are mapped directly from a file, not copied.
  struct Region {
    std::string file;
    Mapping memory;
  };

  MappedArrays(std::string folder, uint32_t format) : folder_(std::move(folder)), format_(format) {}

  // Registers the arrays of a manifest. `manifest` is its path, for errors.
  void add(const Contents& contents, const std::string& manifest);

  // The size of a registered array, according to its manifest.
  uint64_t listed_bytes(const std::string& array) const { return listed_.bytes_of(array); }
  // Maps an array. The second form throws unless the array has `bytes` bytes.
  const Mapping& map(const std::string& array);
  const Mapping& map(const std::string& array, uint64_t bytes);

  // The arrays that have been mapped.
  const std::map<std::string, Mapping>& all() const { return arrays_; }
  const std::vector<Region>& regions() const { return regions_; }
  // All that the manifests list.
  const Contents& listed() const { return listed_; }
  // Empty for an empty array. A piece has no checksum if format 1 does not list it.
  std::vector<Piece> pieces_of(const std::string& array) const;
  // The device and inode of a mapped file, to detect that another file has replaced it.
  FileIdentity identity_of(const std::string& file) const { return identities_.at(file); }

  // Names an array in messages: its file's quoted path, and its name if the file holds other
  // arrays.
  std::string label(const std::string& array) const;
  // The path of the manifest that lists the array, or should.
  std::string manifest_of(const std::string& array) const;
  [[noreturn]] void fail_damaged_file(const std::string& file, const std::string& complaint) const;

 private:
  UniqueFd open(const std::string& file);
  const Mapping& whole(const std::string& file);
  Mapping join(const std::string& array, const std::vector<Piece>& pieces);

  std::string folder_;
  uint32_t format_;
  Contents listed_;
  std::map<std::string, std::string> manifests_;  // By their folder.
  std::map<std::string, FileIdentity> identities_;
  std::map<std::string, Mapping> wholes_;
  std::map<std::string, Mapping> arrays_;
  std::vector<Region> regions_;
};

}  // namespace graphfeed
