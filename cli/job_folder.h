#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace graphfeed {

// The partition folder that a flag stands for. The flag may give the folder, its graph.json, or the
// JSON of a graph that DGL partitioned, which has to be converted.
class JobFolder {
 public:
  // Both paths are absolute. `import_to` is where a conversion goes, in place of beside the JSON.
  JobFolder(const std::string& given, const std::optional<std::string>& import_to);

  const std::string& path() const { return path_; }
  const std::optional<std::string>& dgl_config() const { return dgl_config_; }
  bool is_from_dgl() const { return dgl_config_.has_value(); }

  // Converts, unless there is no need or an earlier conversion is current.
  void prepare() const;
  // Says what prepare() would do. If that is to convert, returns the number of partitions.
  std::optional<uint32_t> rehearse() const;

 private:
  std::string path_;
  std::optional<std::string> dgl_config_;
};

}  // namespace graphfeed
