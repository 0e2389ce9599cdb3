#include "graphfeed/deploy/reporter.h"

#include <boost/algorithm/hex.hpp>
#include <cstdio>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/address.h"

namespace graphfeed {
namespace {

constexpr std::string_view kMark = "\x1egraphfeed ";
// Hexadecimal doubles this size, and the result still fits in a line that the launcher reads whole.
constexpr size_t kLongestText = 256 * 1024;

void send(const v1::HostReport& report) {
  std::fputs(to_line(report).c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

std::string to_line(const google::protobuf::MessageLite& message) {
  return std::string(kMark) + boost::algorithm::hex(serialize(message)) + "\n";
}

bool from_line(std::string_view line, google::protobuf::MessageLite& message) {
  const size_t mark = line.find(kMark);
  if (mark == line.npos) return false;
  try {
    return message.ParseFromString(
        boost::algorithm::unhex(std::string(line.substr(mark + kMark.size()))));
  } catch (const boost::algorithm::hex_decode_error&) {
    return false;
  }
}

Reporter Reporter::to_terminal(const v1::Job& job, std::optional<std::string> log_folder) {
  Reporter reporter;
  reporter.terminal_.emplace(std::move(log_folder));
  reporter.host_rank_ = job.host_rank();
  reporter.host_ = Address::parse(job.hosts(static_cast<int>(job.host_rank()))).host;
  return reporter;
}

void Reporter::line(std::string_view source, Stream stream, std::string_view text) {
  if (terminal_) return terminal_->write(host_, host_rank_, source, stream, text);
  do {
    v1::HostReport report;
    report.mutable_line()->set_source(source);
    report.mutable_line()->set_is_error(stream == Stream::kErrors);
    report.mutable_line()->set_text(text.substr(0, kLongestText));
    send(report);
    text.remove_prefix(report.line().text().size());
  } while (!text.empty());
}

void Reporter::server_ready() {
  v1::HostReport report;
  report.set_server_ready(true);
  if (!terminal_) send(report);
}

void Reporter::failure(const v1::Verdict& verdict) {
  if (terminal_) return say(verdict.cause());
  v1::HostReport report;
  *report.mutable_failure() = verdict;
  send(report);
}

std::string host_label(const v1::Job& job, uint32_t host_rank) {
  return std::format("host {} ({})", host_rank,
                     Address::parse(job.hosts(static_cast<int>(host_rank))).host);
}

v1::Verdict make_verdict(int status, const std::string& cause) {
  v1::Verdict verdict;
  verdict.set_status(status);
  verdict.set_cause(cause);
  return verdict;
}

}  // namespace graphfeed
