#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace graphfeed {

inline constexpr const char* kReadItElsewhere =
    "read it with its own library and give gf.partition the result, or save it as plain Parquet";

// Reads a Delta table's log, to find the files of its latest state.
class DeltaLog {
 public:
  // Empty if the folder has no log. Throws if the table's rows are not simply those of its files,
  // as with deletion vectors.
  static std::optional<DeltaLog> find(const std::string& folder);

  // Whether the file at this absolute path is part of the table. Records that it was seen.
  bool is_live(const std::string& path);
  // Throws if a live file was never passed to is_live().
  void check_all_were_met() const;
  std::string describe() const;

 private:
  explicit DeltaLog(std::string folder) : folder_(std::move(folder)) {}

  void apply(const std::string& commit);
  [[noreturn]] void refuse_table(const std::string& cause) const;

  std::string folder_;
  uint64_t commits_ = 0;
  uint64_t left_out_ = 0;
  std::map<std::string, bool> live_;  // By path: whether is_live() has seen it.
};

}  // namespace graphfeed
