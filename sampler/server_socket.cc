#include "graphfeed/sampler/server_socket.h"

#include "graphfeed/proto/convert.h"

namespace graphfeed {
namespace {

// Most batches finish sooner, and so never pay for polling the socket.
constexpr std::chrono::milliseconds kTimeBetweenLooks{10};

}  // namespace

void ServerSocket::begin(std::string job) {
  job_ = std::move(job);
  next_look_ = std::chrono::steady_clock::now() + kTimeBetweenLooks;
  is_cancelled_ = was_refused_ = false;
}

void ServerSocket::end(const v1::SamplerReport& report) const { socket_.send(serialize(report)); }

void ServerSocket::report_waiting() const {
  v1::SamplerReport report;
  report.set_waiting(true);
  socket_.send_if_room(serialize(report));
}

// During a build, the only unsolicited message is a cancellation, so a readable socket means one.
// The message is left for the main loop to read.
void ServerSocket::check() {
  const std::lock_guard lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= next_look_) {
    next_look_ = now + kTimeBetweenLooks;
    is_cancelled_ |= socket_.wait_readable({});
  }
  if (is_cancelled_) refuse("the batch is no longer wanted");
}

ServerSocket::Grant ServerSocket::ask(const v1::SamplerReport& request) {
  const std::lock_guard lock(mutex_);
  socket_.send(serialize(request));
  while (auto answer = socket_.receive()) {
    const auto command = parse<v1::SamplerCommand>(answer->bytes);
    is_cancelled_ |= command.has_cancel();
    if (command.has_cancel()) continue;
    was_refused_ |= command.grant().has_refusal();
    if (command.grant().has_refusal()) throw from_message(command.grant().refusal());
    return {command.grant().reserved_bytes(), std::move(answer->descriptor)};
  }
  fail(ErrorCode::kInternal, "the server is gone");
}

ServerSocket::Grant ServerSocket::ask_for_slot(uint64_t needed) {
  v1::SamplerReport request;
  request.set_needs_bytes(needed);
  return ask(request);
}

uint64_t ServerSocket::allow(uint64_t needed) {
  v1::SamplerReport request;
  request.set_needs_working_bytes(needed);
  return ask(request).bytes;
}

}  // namespace graphfeed
