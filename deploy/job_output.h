#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace graphfeed {

enum class Stream { kOutput, kErrors };

// Prints lines with the prefix "[HOST SOURCE]", and writes each source's lines to a log file.
class JobOutput {
 public:
  explicit JobOutput(std::optional<std::string> log_folder);

  // The source is "rank N", "server" or "host".
  void write(const std::string& host, uint32_t host_rank, std::string_view source, Stream stream,
             std::string_view line);

 private:
  std::optional<std::string> log_folder_;
  std::map<std::string, std::ofstream> logs_;
};

// Prints "graphfeed: MESSAGE" on standard error.
void say(const std::string& message);

}  // namespace graphfeed
