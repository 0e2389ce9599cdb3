#include "graphfeed/deploy/line_pump.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <vector>

namespace graphfeed {
namespace {

constexpr size_t kPipeBytes = 65536;
constexpr size_t kLongestLine = 1 << 20;

}  // namespace

UniqueFd LinePump::add_pipe(OnLine on_line) {
  auto [reading, writing] = make_pipe();
  sources_.push_back({std::move(reading), std::move(on_line)});
  return std::move(writing);
}

// A carriage return ends a line too, or a progress bar would show nothing until it was done.
void LinePump::take(Source& source, std::string_view bytes) {
  for (const char byte : bytes) {
    const bool after_return = std::exchange(source.after_return, byte == '\r');
    const bool ends_line = byte == '\n' || byte == '\r';
    if (!ends_line) source.partial += byte;
    if (ends_line && source.partial.empty() && (after_return || byte == '\r')) continue;
    if (ends_line || source.partial.size() == kLongestLine)
      source.on_line(std::exchange(source.partial, {}));
  }
}

bool LinePump::pump(std::chrono::milliseconds timeout) {
  std::vector<pollfd> watched;
  for (const Source& source : sources_) watched.push_back({source.pipe.get(), POLLIN, 0});
  if (poll(watched.data(), watched.size(), static_cast<int>(timeout.count())) <= 0) return false;

  auto source = sources_.begin();
  for (const pollfd& event : watched) {
    const auto current = source++;
    if (event.revents == 0) continue;
    std::array<char, kPipeBytes> block;
    const ssize_t count = TEMP_FAILURE_RETRY(read(event.fd, block.data(), block.size()));
    if (count > 0) {
      take(*current, {block.data(), static_cast<size_t>(count)});
      continue;
    }
    if (!current->partial.empty()) current->on_line(current->partial);
    sources_.erase(current);
  }
  return true;
}

// Bounded, since a live child may never stop writing.
void LinePump::drain() {
  for (int round = 0; round < 32 && pump({}); ++round) {
  }
}

}  // namespace graphfeed
