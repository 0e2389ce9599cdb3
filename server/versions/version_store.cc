#include "graphfeed/server/versions/version_store.h"

#include <filesystem>
#include <set>

#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/partition_book/versions.h"

namespace graphfeed {

VersionStore::VersionStore(const ServerOptions& options, std::string server_id,
                           MemoryBudget& budget, std::function<void()> on_change)
    : options_(options),
      held_(options.held_partitions()),
      fetched_(is_url(options.folder) ? std::make_unique<FetchedFolder>(options.folder, held_)
                                      : nullptr),
      folder_(fetched_ ? fetched_->path() : std::filesystem::absolute(options.folder).string()),
      server_id_(std::move(server_id)),
      budget_(budget),
      on_change_(std::move(on_change)) {
  Version first;
  try {
    first = open(std::nullopt);
  } catch (const Error&) {
    if (!options.may_start_behind) throw;
    partitioning_ = partitioning_in(read_manifest(folder_).partitioning_id);
    std::vector<std::string> warnings;
    const std::vector<uint64_t> whole = list_whole(warnings);
    if (whole.empty()) throw;
    first = open(whole.back());
  }
  partitioning_ = partitioning_in(first->id());
  latest_ = first->book.manifest().version();
}

void VersionStore::set_peers(const std::vector<std::string>& addresses) {
  const std::lock_guard opening(opening_mutex_);
  peers_ = addresses;
  for (const Version& version : list_open())
    version->peers.emplace(version->store, peers_, options_.recovery_timeout, server_id_);
}

VersionStore::Version VersionStore::latest() const {
  const std::lock_guard lock(mutex_);
  return entries_.at(latest_).version;
}

bool VersionStore::is_ours(const std::string& partitioning_id) const {
  return partitioning_in(partitioning_id) == partitioning_;
}

VersionStore::Version VersionStore::look_up(uint64_t number) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(number);
  if (found == entries_.end()) return nullptr;
  found->second.last_used = Clock::now();
  return found->second.version;
}

VersionStore::Version VersionStore::open(std::optional<uint64_t> number) {
  if (Version version = number ? look_up(*number) : nullptr) return version;
  const std::lock_guard opening(opening_mutex_);
  if (Version version = number ? look_up(*number) : nullptr) return version;
  std::erase_if(books_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const GuardedBook> opened = number ? books_[*number].lock() : nullptr;
  if (!opened) {
    const auto check = [&](const Manifest& manifest) {
      if (!number || is_ours(manifest.partitioning_id)) return;
      fail(ErrorCode::kDamagedData, "{} was partitioned again after the server started; restart it",
           quote(folder_));
    };
    check(read_manifest(folder_));
    opened = std::make_shared<GuardedBook>(folder_, held_, number);
    check(opened->book.manifest());
    // Verify before the RowStore is made, since that may turn off readahead.
    const Version verified = look_up(latest_);
    if (options_.verify)
      opened->guard.checked(
          [&] { verify_checksums(opened->book, verified ? &verified->book : nullptr); });
  }
  const uint64_t own = opened->book.manifest().version();
  books_[own] = opened;
  const auto version =
      std::make_shared<ServedVersion>(std::move(opened), options_, budget_, on_change_);
  version->peers.emplace(version->store, peers_, options_.recovery_timeout, server_id_);
  const std::lock_guard lock(mutex_);
  entries_[own] = {version, Clock::now()};
  return version;
}

VersionStore::Version VersionStore::find(uint64_t number) {
  Version version = open(number);
  const std::lock_guard lock(mutex_);
  latest_ = std::max(latest_.load(), number);
  return version;
}

VersionStore::Version VersionStore::find(const std::string& partitioning_id) {
  if (partitioning_id.empty() || partitioning_id == any_version_of(partitioning_)) return latest();
  const Version version = find(version_in(partitioning_id));
  if (version->id() == partitioning_id) return version;
  fail(ErrorCode::kDamagedData,
       "version {} in {} comes from another append than the caller's; append to one folder, and "
       "send that to the other hosts",
       version->book.manifest().version(), quote(folder_));
}

std::vector<uint64_t> VersionStore::list_whole(std::vector<std::string>& warnings) {
  std::set<uint64_t> whole;
  for (const Version& version : list_open()) whole.insert(version->book.manifest().version());
  try {
    if (fetched_) fetched_->update();
    std::vector<uint64_t> listed = list_versions(folder_);
    // The newest versions may still be being copied to this host.
    for (; !listed.empty(); listed.pop_back()) {
      try {
        open(listed.back());
        break;
      } catch (const Error& error) {
        if (!is_ours(read_manifest(folder_).partitioning_id)) throw;
        warnings.push_back(
            std::format("version {} cannot be opened: {}", listed.back(), error.what()));
      }
    }
    if (is_ours(read_manifest(folder_).partitioning_id)) {
      whole.insert(listed.begin(), listed.end());
    } else {
      warnings.push_back(quote(folder_) + " was partitioned again after the server started");
    }
  } catch (const std::exception& exception) {
    warnings.emplace_back(exception.what());
  }
  return {whole.begin(), whole.end()};
}

std::vector<VersionStore::Version> VersionStore::list_open() const {
  const std::lock_guard lock(mutex_);
  std::vector<Version> versions;
  versions.reserve(entries_.size());
  for (const auto& [number, entry] : entries_) versions.push_back(entry.version);
  return versions;
}

void VersionStore::free_unused_memory(bool memory_is_short) const {
  for (const Version& version : list_open()) {
    version->views.free_unused(memory_is_short);
    if (memory_is_short) version->caches.free_if_unused();
  }
}

std::vector<std::string> VersionStore::close_idle(Clock::duration patience) {
  std::vector<std::string> held;
  std::vector<Version> closed;  // Destroyed after the lock is released, since that is slow.
  {
    const std::lock_guard lock(mutex_);
    for (auto next = entries_.begin(); next != entries_.end();) {
      auto& [number, entry] = *next++;
      if (entry.version.use_count() > 1) {
        entry.last_used = Clock::now();
        held.push_back(entry.version->id());
      } else if (number != latest_ && Clock::now() - entry.last_used > patience) {
        closed.push_back(entries_.extract(number).mapped().version);
      }
    }
  }
  // No server closes the newest version, and no prune removes it.
  std::erase_if(held, [&](const std::string& id) {
    std::error_code unreadable;
    return !std::filesystem::exists(folder_ + "/" + file_names::earlier_manifest(version_in(id)),
                                    unreadable);
  });
  closings_ += closed.size();
  if (!closed.empty()) on_change_();
  return held;
}

}  // namespace graphfeed
