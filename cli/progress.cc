#include "graphfeed/cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <format>

namespace graphfeed {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kRedrawPeriod{100};
constexpr std::chrono::seconds kFirstPlainLine{1};
constexpr std::chrono::seconds kPlainLinePeriod{10};

bool line_is_drawn = false;

void draw(const std::string& line) {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  // Truncate the line, because a carriage return cannot overwrite one that has wrapped.
  const int width = size.ws_col > 0 ? size.ws_col - 1 : 79;
  std::fprintf(stderr, "\r%.*s\x1b[K", width, line.c_str());
  line_is_drawn = true;
}

}  // namespace

void show_progress(const std::string& step, uint64_t done, uint64_t total) {
  static const bool kOnTerminal = isatty(STDERR_FILENO) != 0;
  static const Clock::time_point kStart = Clock::now();
  static Clock::time_point next = kStart;
  static std::string last_step;
  const Clock::time_point now = Clock::now();
  if (step != last_step) {
    last_step = step;
    if (!kOnTerminal) next = now + kFirstPlainLine;
  }
  if (now < next) return;
  next = now + (kOnTerminal ? kRedrawPeriod : kPlainLinePeriod);

  std::string line = std::format("[{}] ", std::chrono::floor<std::chrono::seconds>(now - kStart));
  const uint64_t percent = total > 0 ? 100 * std::min(done, total) / total : 0;
  if (kOnTerminal && total > 0) line += std::format("[{:<20}] ", std::string(percent / 5, '='));
  line += total > 0 ? std::format("{}: {}%", step, percent) : step;
  if (kOnTerminal) return draw(line);
  std::fprintf(stderr, "%s\n", line.c_str());
}

void clear_progress() {
  if (line_is_drawn) std::fputs("\r\x1b[K", stderr);
  line_is_drawn = false;
}

void print_warning(const std::string& line) {
  clear_progress();
  std::fprintf(stderr, "warning: %s\n", line.c_str());
}

void print_line(const std::string& line) {
  clear_progress();
  std::puts(line.c_str());
  std::fflush(stdout);
}

}  // namespace graphfeed
