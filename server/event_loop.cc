#include "graphfeed/server/event_loop.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace graphfeed {
namespace {

namespace asio = boost::asio;

class Watcher : public std::enable_shared_from_this<Watcher> {
 public:
  Watcher(asio::io_context& context, int fd, EventLoop::Task on_readable)
      : descriptor_(context, fd), on_readable_(std::move(on_readable)) {}

  void arm() {
    descriptor_.async_wait(asio::posix::descriptor_base::wait_read,
                           [self = shared_from_this()](boost::system::error_code error) {
                             if (!error && self->descriptor_.is_open()) self->on_readable_();
                             if (!error && self->descriptor_.is_open()) self->arm();
                           });
  }

  void end() { descriptor_.release(); }

 private:
  asio::posix::stream_descriptor descriptor_;
  EventLoop::Task on_readable_;
};

}  // namespace

struct EventLoop::State {
  asio::io_context context{1};
  asio::signal_set signals{context, SIGINT, SIGTERM};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() = default;

void EventLoop::post(Task task) { asio::post(state_->context, std::move(task)); }

void EventLoop::stop() { state_->context.stop(); }

EventLoop::Watch EventLoop::watch(const UniqueFd& descriptor, Task on_readable) {
  auto watcher =
      std::make_shared<Watcher>(state_->context, descriptor.get(), std::move(on_readable));
  watcher->arm();
  return {watcher.get(), [watcher](void*) { watcher->end(); }};
}

void EventLoop::repeat(std::chrono::milliseconds period, Task task) {
  const auto timer = std::make_shared<asio::steady_timer>(state_->context, period);
  timer->async_wait([this, timer, period, task = std::move(task)](boost::system::error_code) {
    task();
    repeat(period, task);
  });
}

void EventLoop::run() {
  state_->signals.async_wait([this](boost::system::error_code, int) { stop(); });
  state_->context.run();
}

}  // namespace graphfeed
