#include "graphfeed/deploy/job_output.h"

#include <cstdio>
#include <filesystem>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

void print(std::FILE* stream, const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace

JobOutput::JobOutput(std::optional<std::string> log_folder) : log_folder_(std::move(log_folder)) {
  std::error_code error;
  if (log_folder_) std::filesystem::create_directories(*log_folder_, error);
  if (error) {
    fail(ErrorCode::kOperatingSystem,
         "cannot create the log folder {}: {}; choose another with --log-dir", quote(*log_folder_),
         error.message());
  }
}

void JobOutput::write(const std::string& host, uint32_t host_rank, std::string_view source,
                      Stream stream, std::string_view line) {
  print(stream == Stream::kOutput ? stdout : stderr,
        std::format("[{} {}] {}\n", host, source, line));
  if (!log_folder_) return;

  // The source comes from another machine, so only its letters and digits go into the name.
  std::string name = std::format("host{}-", host_rank);
  for (const char c : source) {
    if (std::isalnum(static_cast<unsigned char>(c))) name += c;
  }
  const std::string path = *log_folder_ + "/" + name + ".log";
  std::ofstream& log = logs_.try_emplace(name, path, std::ios::app).first->second;
  if (log.bad()) return;
  if (!(log << line << '\n' << std::flush)) {
    log.setstate(std::ios::badbit);
    say("cannot write " + quote(path) + "; the job goes on without that log");
  }
}

void say(const std::string& message) { print(stderr, "graphfeed: " + message + "\n"); }

}  // namespace graphfeed
