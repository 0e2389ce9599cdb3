#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace graphfeed {

inline constexpr const char* kReadItElsewhere =
    "read it with its own library and give gf.partition the result, or save it as plain Parquet";

// Which files a Delta table has in its newest version.
class DeltaLog {
 public:
  // Empty if the folder has no log. Refuses a table whose rows are not simply those of its files.
  static std::optional<DeltaLog> find(const std::string& folder);

  // Takes an absolute path, and remembers it.
  bool is_live(const std::string& path);
  // Refuses the table if a live file was not asked about.
  void check_all_were_met() const;
  std::string describe() const;

 private:
  explicit DeltaLog(std::string folder) : folder_(std::move(folder)) {}

  void apply(const std::string& commit);
  [[noreturn]] void refuse_table(const std::string& cause) const;

  std::string folder_;
  uint64_t commits_ = 0;
  uint64_t left_out_ = 0;
  std::map<std::string, bool> live_;  // By path: whether it was asked about.
};

}  // namespace graphfeed
