#include "graphfeed/trainer_client/loader/registration.h"

#include <algorithm>

#include "graphfeed/proto/limits.h"
#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed::client {
namespace {

constexpr std::chrono::seconds kHandOverTimeout{10};
constexpr std::chrono::seconds kCloseTimeout{5};

}  // namespace

Registration::Registration(const rpc::Channel& channel, const v1::RegisterLoaderRequest& request,
                           Transport transport, const InterruptCheck& check)
    : channel_(channel),
      call_(channel, rpc::kRegisterLoader, request),
      reply_(parse<v1::RegisterLoaderReply>(call_.wait_for_head(check))) {
  if (transport != Transport::kGrpc) attach_ring(check);
  if (transport == Transport::kShm && !leases_) {
    // This throws if the true cause is that the server has just died.
    ask_to_close();
    refuse(
        R"(transport "shm" needs the server at {} to run on this host as this user; use "grpc" or "auto")",
        channel.address());
  }
}

Registration::~Registration() {
  if (leases_) leases_->orphan();
}

// Leaves `leases_` empty if the server is on another host or is another user's.
void Registration::attach_ring(const InterruptCheck& check) {
  auto socket = MessageSocket::connect(reply_.ring_socket());
  if (!socket || !socket->peer_is_same_user()) return;
  socket->send(std::to_string(reply_.handle()));
  for (std::chrono::milliseconds waited{0}; !socket->wait_readable(kInterruptPeriod);
       waited += kInterruptPeriod) {
    check();
    if (waited > kHandOverTimeout) {
      throw Error::of_connection(
          std::format("the server at {} did not hand over the ring; it may be out of descriptors",
                      channel_.address()));
    }
  }
  const auto answer = socket->receive();
  if (!answer || !answer->descriptor) return;
  leases_ = std::make_shared<SlotLeases>(Ring(answer->descriptor, from_message(reply_.ring())));
  if (reply_.local_pulls()) ring_socket_ = std::move(socket);
}

BatchMemory Registration::pull(const Pull& pull, v1::PullBatchReply& reply,
                               const InterruptCheck& check) {
  v1::PullBatchRequest request;
  request.set_handle(reply_.handle());
  request.set_sequence(++sequence_);
  request.set_epoch(pull.epoch);
  request.set_step(pull.step);
  request.set_peek(pull.peek);
  request.set_stream(!leases_);
  if (leases_) {
    for (const uint32_t slot : leases_->report_held()) request.add_held_slots(slot);
  }
  for (size_t i = 0, bytes = 0; pull.requests && i < pull.requests->size(); ++i) {
    const v1::BatchRequest& each = (*pull.requests)[i];
    if (i == 0) request.set_number(each.number());
    if (each.number() <= last_request_) continue;
    bytes += each.ByteSizeLong();
    // The rest go with later pulls.
    if (i > 0 && bytes > kMaxRequestBytes / 2) break;
    last_request_ = (*request.add_requests() = each).number();
  }
  return leases_ ? borrow(request, reply, check) : receive(request, reply, check);
}

v1::PullBatchReply Registration::pull_locally(const v1::PullBatchRequest& request,
                                              const InterruptCheck& check) {
  for (bool is_open = ring_socket_->send(serialize(request)); is_open;) {
    if (!ring_socket_->wait_readable(kInterruptPeriod)) {
      check();
      // Only the registration's gRPC call detects a server that has stopped responding.
      if (call_.ended()) call_.wait();
      is_open = !call_.ended();
      continue;
    }
    const auto message = ring_socket_->receive();
    if (!message) break;
    auto answer = parse<v1::LocalPullReply>(message->bytes);
    // Skip the answer to an earlier pull that was interrupted.
    if (answer.sequence() != request.sequence()) continue;
    if (answer.has_failure()) throw from_message(answer.failure());
    return std::move(*answer.mutable_batch());
  }
  throw Error::of_connection(std::format(
      "no answer from the server at {}: it has closed the connection", channel_.address()));
}

BatchMemory Registration::borrow(const v1::PullBatchRequest& request, v1::PullBatchReply& reply,
                                 const InterruptCheck& check) {
  reply = ring_socket_ ? pull_locally(request, check)
                       : rpc::ask(channel_, rpc::kPullBatch, request, check);
  BatchMemory slot = leases_->lease(reply.slot(), reply.size());
  slot.generation = reply.slot_generation();
  if (leases_->held_count() <= reply_.max_held_slots()) return slot;
  // The trainer is keeping its batches. Copy this one out, so that the ring does not run out of
  // slots.
  BatchMemory copy = buffers_->take(reply.size());
  std::ranges::copy(slot.bytes, copy.bytes.begin());
  return copy;
}

BatchMemory Registration::receive(const v1::PullBatchRequest& request, v1::PullBatchReply& reply,
                                  const InterruptCheck& check) {
  BatchMemory memory;
  rpc::PayloadReader reader;
  const auto on_head = [&](const std::string& head) {
    reply = parse<v1::PullBatchReply>(head);
    memory = buffers_->take(reply.size());
    reader.expect(memory.bytes);
  };
  rpc::Call(channel_, rpc::kPullBatch, request, {on_head, reader.sink()}).wait(check);
  reader.finish();
  return memory;
}

void Registration::ask_to_close() {
  v1::CloseLoaderRequest request;
  request.set_handle(reply_.handle());
  rpc::Call(channel_, rpc::kCloseLoader, request, {.timeout = kCloseTimeout}).wait();
}

void Registration::close() {
  try {
    ask_to_close();
  } catch (const Error& error) {
    // Either way, the server no longer has the loader.
    if (error.code() != ErrorCode::kUnavailable && error.code() != ErrorCode::kUnknownLoader) throw;
  }
}

}  // namespace graphfeed::client
