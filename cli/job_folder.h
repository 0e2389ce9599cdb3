#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace graphfeed {

// The partition folder that a flag stands for. The flag may give the folder, its graph.json, or the
// JSON of a graph that DGL partitioned, which has to be converted.
class JobFolder {
 public:
  // Both paths are absolute. A conversion goes to `import_to`, or else beside the JSON.
  JobFolder(const std::string& given, const std::optional<std::string>& import_to);

  const std::string& path() const { return path_; }
  const std::optional<std::string>& dgl_config() const { return dgl_config_; }
  bool is_from_dgl() const { return dgl_config_.has_value(); }

  // Converts DGL's partitions, if the flag named some and no earlier conversion is up to date.
  void prepare() const;
  // A dry run of prepare(). If it would convert, prints that and returns the number of partitions.
  std::optional<uint32_t> rehearse() const;

 private:
  std::string path_;
  std::optional<std::string> dgl_config_;
};

}  // namespace graphfeed
