#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "graphfeed/common/os/mapping.h"
#include "graphfeed/partition_book/contents.h"

namespace graphfeed {

// The arrays of one version of a folder, each as one run of memory. A file that holds many arrays
// is mapped once, and an array that has many pieces has them mapped side by side.
class MappedArrays {
 public:
  using FileIdentity = std::pair<dev_t, ino_t>;

  // Pages that are a file's own.
  struct Region {
    std::string file;
    Mapping memory;
  };

  MappedArrays(std::string folder, uint32_t format) : folder_(std::move(folder)), format_(format) {}

  // Makes the arrays of a manifest known. `manifest` is its path, for errors.
  void add(const Contents& contents, const std::string& manifest);

  // Of a known array, as its manifest has it.
  uint64_t listed_bytes(const std::string& array) const { return listed_.bytes_of(array); }
  // Maps it. The second throws unless it has that size.
  const Mapping& map(const std::string& array);
  const Mapping& map(const std::string& array, uint64_t bytes);

  // Those that have been mapped.
  const std::map<std::string, Mapping>& all() const { return arrays_; }
  const std::vector<Region>& regions() const { return regions_; }
  // All that the manifests list.
  const Contents& listed() const { return listed_; }
  // Empty for an empty array. A piece has no checksum if format 1 does not list it.
  std::vector<Piece> pieces_of(const std::string& array) const;
  // Tells a mapped file from one that has its path now.
  FileIdentity identity_of(const std::string& file) const { return identities_.at(file); }

  // For messages: its file's path, quoted, and its own name if that file holds others.
  std::string label(const std::string& array) const;
  // The manifest that lists it, or should.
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
