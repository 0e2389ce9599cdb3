#include "graphfeed/partition_book/fetched_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <deque>
#include <filesystem>
#include <future>
#include <numeric>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/versions.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBlockBytes = 8 * kMiB;
// A single request uses only a small part of a fast network's bandwidth.
constexpr size_t kRequestsAtOnce = 8;

fs::path folder_for_copies() {
  if (const char* given = std::getenv("GRAPHFEED_FETCH_DIR"); given && *given)
    return fs::absolute(given);
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (!cache && !home) refuse("set GRAPHFEED_FETCH_DIR to a folder for copies of partitions");
  return fs::absolute(cache ? fs::path(cache) : fs::path(home) / ".cache") / "graphfeed/fetched";
}

UniqueFd open_or_create(const std::string& path, int flags) {
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | flags, 0666));
  if (!file)
    fail_errno("cannot create {} (set GRAPHFEED_FETCH_DIR to use another folder)", quote(path));
  return file;
}

}  // namespace

FetchedFolder::FetchedFolder(std::string url, std::optional<std::vector<uint32_t>> held)
    : url_(std::move(url)), held_(std::move(held)) {
  while (url_.ends_with('/')) url_.pop_back();
  run_ = partitioning_in(read_manifest(url_).partitioning_id);
  const std::string prefix = checksum_of(url_) + "-";
  path_ = folder_for_copies() / (prefix + checksum_of(run_));
  fs::create_directories(path_);
  in_use_ = open_or_create(path_ + "/.in-use", 0);
  flock(in_use_.get(), LOCK_SH);
  remove_other_runs(prefix);
  update();
}

// Deletes the copies of earlier partitionings at this URL, unless a running server uses them.
void FetchedFolder::remove_other_runs(const std::string& prefix) const {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(fs::path(path_).parent_path(), ignored)) {
    if (entry.path() == path_ || !entry.path().filename().string().starts_with(prefix)) continue;
    const UniqueFd mark(open((entry.path() / ".in-use").c_str(), O_RDWR | O_CLOEXEC));
    if (flock(mark.get(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry.path(), ignored);
  }
}

void FetchedFolder::update() {
  const std::lock_guard lock(mutex_);
  // The wait for this lock is bounded, because every request of its holder has a deadline.
  const UniqueFd turn = open_or_create(path_ + "/.fetching", 0);
  flock(turn.get(), LOCK_EX);
  const std::string newest = path_ + "/" + file_names::kManifest;
  const std::string coming = newest + ".coming";
  fs::rename(download(file_names::kManifest), coming);
  const Manifest manifest = within(quote(url_), [&] { return read_manifest_file(coming); });
  if (partitioning_in(manifest.partitioning_id) != run_)
    refuse("{} was partitioned again after the server started", quote(url_));
  if (manifest.partitioning_id == fetched_) return;

  fetch_files(manifest.contents);
  std::vector<uint32_t> parts(manifest.partition_count);
  std::iota(parts.begin(), parts.end(), 0);
  for (const uint32_t part : held_.value_or(parts)) {
    if (part >= manifest.partition_count) continue;  // Opening the folder reports this.
    const std::string name = file_names::partition_manifest(part, manifest.version());
    fs::create_directory(path_ + "/" + file_names::partition(part));
    fs::rename(download(name), path_ + "/" + name);
    fetch_files(read_partition_manifest(path_, manifest, part).contents);
  }
  const std::optional<Manifest> before =
      fs::exists(newest) ? std::optional(read_manifest(path_)) : std::nullopt;
  if (before && before->version() < manifest.version()) {
    fs::copy_file(newest, path_ + "/" + file_names::earlier_manifest(before->version()),
                  fs::copy_options::overwrite_existing);
  }
  if (!before || before->partitioning_id != manifest.partitioning_id) fs::rename(coming, newest);
  fetched_ = manifest.partitioning_id;
}

// Returns the path of the copy, which the next download overwrites.
std::string FetchedFolder::download(const std::string& name) const {
  const std::unique_ptr<ObjectReader> object = object_store().open(url_ + "/" + name);
  const std::string copy = path_ + "/.partial";
  const UniqueFd file = open_or_create(copy, O_TRUNC);
  std::deque<std::future<std::vector<std::byte>>> blocks;
  for (uint64_t offset = 0; offset < object->size() || !blocks.empty(); blocks.pop_front()) {
    for (; offset < object->size() && blocks.size() < kRequestsAtOnce; offset += kBlockBytes) {
      blocks.push_back(std::async(std::launch::async, [&object, offset] {
        std::vector<std::byte> block(std::min(kBlockBytes, object->size() - offset));
        object->read(offset, block);
        return block;
      }));
    }
    write_all(file, blocks.front().get(), copy);
  }
  if (name.ends_with(".json") && fdatasync(file.get()) != 0)
    fail_errno("cannot write {}", quote(copy));
  return copy;
}

// Copies from earlier runs are verified too, in case a crash damaged them.
void FetchedFolder::fetch_files(const Contents& contents) {
  std::map<std::string, std::vector<const Piece*>> pieces_in;
  for (const auto& [array, pieces] : contents.arrays) {
    for (const Piece& piece : pieces) {
      if (!verified_.contains(std::format("{} {} {}", piece.file, piece.offset, piece.xxh3)))
        pieces_in[piece.file].push_back(&piece);
    }
  }
  for (const auto& [name, pieces] : pieces_in) {
    const std::string own = path_ + "/" + name;
    if (fs::exists(own) && is_sound(own, contents.files.at(name), pieces)) continue;
    const std::string copy = download(name);
    if (!is_sound(copy, contents.files.at(name), pieces)) {
      fs::remove(copy);
      fail(ErrorCode::kDamagedData,
           "{} is damaged, or is being replaced: its size or a checksum is not the manifest's",
           quote(url_ + "/" + name));
    }
    fs::rename(copy, own);
  }
}

bool FetchedFolder::is_sound(const std::string& copy, uint64_t size,
                             const std::vector<const Piece*>& pieces) {
  const UniqueFd file = open_for_reading(copy);
  if (size_of_file(file) != size) return false;
  std::vector<std::byte> buffer(std::min(kMiB, size));
  for (const Piece* piece : pieces) {
    Checksum checksum;
    for (uint64_t done = 0; done < piece->bytes; done += kMiB) {
      const auto block = std::span(buffer).first(std::min(buffer.size(), piece->bytes - done));
      read_at(file, piece->offset + done, block, copy);
      checksum.add(block);
    }
    if (checksum.to_hex() != piece->xxh3) return false;
  }
  for (const Piece* piece : pieces)
    verified_.insert(std::format("{} {} {}", piece->file, piece->offset, piece->xxh3));
  return true;
}

}  // namespace graphfeed
