#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graphfeed/deploy/job_output.h"
#include "graphfeed/proto/control.pb.h"

namespace graphfeed {

// Messages between the launcher and a host travel as lines of hexadecimal after a marker. Any bytes
// can then pass through ssh, and messages can be told apart from whatever a login prints.
std::string to_line(const google::protobuf::MessageLite& message);
// Returns false if the line holds no message.
bool from_line(std::string_view line, google::protobuf::MessageLite& message);

// Where a host sends its output and status: to the launcher that started it, or to the terminal.
class Reporter {
 public:
  static Reporter to_launcher() { return {}; }
  static Reporter to_terminal(const v1::Job& job, std::optional<std::string> log_folder);

  void line(std::string_view source, Stream stream, std::string_view text);
  void server_ready();
  void failure(const v1::Verdict& verdict);

  bool has_launcher() const { return !terminal_; }

 private:
  Reporter() = default;

  std::optional<JobOutput> terminal_;
  std::string host_;
  uint32_t host_rank_ = 0;
};

// For messages: "host 1 (10.0.0.2)".
std::string host_label(const v1::Job& job, uint32_t host_rank);

v1::Verdict make_verdict(int status, const std::string& cause);

}  // namespace graphfeed
