#include "graphfeed/partitioner/workspace.h"

#include <malloc.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/memory_limit.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLeastBound = 2 * Workspace::kOverhead;

// Leaves out mapped files, since a Python caller's arrays may be memory-mapped.
uint64_t private_memory() {
  uint64_t size = 0;
  uint64_t resident = 0;
  uint64_t shared = 0;
  std::istringstream(read_file("/proc/self/statm")) >> size >> resident >> shared;
  return (resident - shared) * sysconf(_SC_PAGESIZE);
}

std::string folder_above(const std::string& output) {
  fs::path folder = (fs::current_path() / output / "..").lexically_normal();
  std::error_code missing;
  while (!fs::is_directory(folder, missing) && folder.has_relative_path())
    folder = folder.parent_path();
  return folder;
}

}  // namespace

Workspace::Workspace(const std::string& output_folder, WorkspaceOptions options)
    : options_(std::move(options)),
      bound_(options_.memory.value_or(std::max(memory_limit() / 4 * 3, kLeastBound))),
      used_at_start_(private_memory()),
      scratch_(options_.scratch.value_or(folder_above(output_folder))) {
  if (bound_ < kLeastBound) {
    refuse("the memory bound is {} (valid: {} or more)", format_bytes(bound_),
           format_bytes(kLeastBound));
  }
  if (options_.scratch && !fs::is_directory(scratch_))
    refuse("the scratch folder {} does not exist", quote(scratch_));
}

uint64_t Workspace::used_memory() const {
  return kOverhead + std::max(private_memory(), used_at_start_) - used_at_start_;
}

uint64_t Workspace::spare_memory() const { return bound_ - std::min(bound_, used_memory()); }

void Workspace::require(uint64_t bytes, const std::string& what) const {
  if (bytes <= spare_memory()) return;
  malloc_trim(0);
  if (bytes <= spare_memory()) return;
  fail(ErrorCode::kResourceExhausted,
       "there is no room for {} ({}) in the memory bound of {}; it must be at least {}", what,
       format_bytes(bytes), format_bytes(bound_),
       format_bytes(saturating_add(used_memory(), bytes)));
}

std::shared_ptr<ScratchFile> Workspace::scratch_file() const {
  return std::make_shared<ScratchFile>(scratch_);
}

void Workspace::begin(std::string step, uint64_t total) {
  step_ = std::move(step);
  done_ = 0;
  total_ = total;
  advance();
}

void Workspace::advance(uint64_t amount) {
  options_.check();
  done_ += amount;
  if (options_.on_progress) options_.on_progress(step_, done_, total_);
}

void Workspace::note(const std::string& line) const {
  if (options_.on_note) options_.on_note(line);
}

}  // namespace graphfeed
