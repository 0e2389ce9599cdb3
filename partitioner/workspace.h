#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/interrupt.h"
#include "graphfeed/partitioner/disk_file.h"
#include "graphfeed/partitioner/large_vector.h"

namespace graphfeed {

struct WorkspaceOptions {
  // The memory bound in bytes. By default three quarters of the machine's or control group's
  // memory.
  std::optional<uint64_t> memory;
  // The folder for scratch files. By default they go beside the output, where there must be room
  // anyway; /tmp is often small.
  std::optional<std::string> scratch;
  InterruptCheck check = never_interrupt;
  // `step` names the current phase. `total` is 0 if it is not known.
  std::function<void(const std::string& step, uint64_t done, uint64_t total)> on_progress;
  // Receives each line about what was inferred or chosen.
  std::function<void(const std::string& line)> on_note;
  // Receives each warning, such as that values are changed. If unset, warnings go to `on_note`.
  std::function<void(const std::string& line)> on_warning;
};

// The memory bound, scratch files and progress reporting of one run of the partitioner. Data that
// grows with the nodes is held in memory, and is checked against the bound here. Data that grows
// with the edges or features streams through files. begin() and advance() are not thread-safe.
class Workspace {
 public:
  // Set aside for the program's code and for buffers of a few megabytes, which skip require().
  static constexpr uint64_t kOverhead = 64 * kMiB;

  explicit Workspace(const std::string& output_folder, WorkspaceOptions options = {});

  uint64_t memory_bound() const { return bound_; }
  bool bound_was_given() const { return options_.memory.has_value(); }
  // The memory left under the bound. It is measured, so memory counts only once it has been written
  // to. It may decide the size of a buffer, but must never affect a result.
  uint64_t spare_memory() const;
  // Throws kResourceExhausted unless `bytes` are spare. The message names a bound that would do.
  void require(uint64_t bytes, const std::string& what) const;

  template <typename T>
  LargeVector<T> allocate(uint64_t count, const std::string& what, const T& value = {}) const {
    require(saturating_multiply(count, sizeof(T)), what);
    return LargeVector<T>(count, value);
  }

  // Reads all rows into memory. Their values must be of the type T.
  template <typename T>
  LargeVector<T> load(const Rows& rows, const std::string& what) const {
    auto values =
        allocate<T>(saturating_multiply(rows.count(), rows.row_bytes()) / sizeof(T), what);
    rows.read(0, rows.count(), values.data());
    return values;
  }

  const std::string& scratch_folder() const { return scratch_; }
  std::shared_ptr<ScratchFile> scratch_file() const;

  void begin(std::string step, uint64_t total);
  // Reports progress in the current phase. Throws if the run has been interrupted.
  void advance(uint64_t amount = 0);
  void note(const std::string& line) const;
  void warn(const std::string& line) const {
    options_.on_warning ? options_.on_warning(line) : note(line);
  }

 private:
  uint64_t used_memory() const;

  WorkspaceOptions options_;
  uint64_t bound_;
  uint64_t used_at_start_;
  std::string scratch_;
  std::string step_;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace graphfeed
