#include "graphfeed/server/status/metrics_server.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <thread>

#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Page = std::function<std::string()>;

// Past this many connections the oldest is closed, so that idle callers cannot use up descriptors.
constexpr size_t kMaxExchanges = 16;
constexpr std::chrono::milliseconds kAcceptPause{100};

// One request and its answer.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  explicit Exchange(Tcp::socket socket) : socket_(std::move(socket)) {}

  void start(const Page& page) {
    http::async_read(socket_, buffer_, request_,
                     [self = shared_from_this(), &page](boost::system::error_code error, size_t) {
                       if (!error) self->answer(page);
                     });
  }

  void close() { socket_ = Tcp::socket(socket_.get_executor()); }

 private:
  void answer(const Page& page) {
    const std::string_view target = request_.target();
    const bool found =
        request_.method() == http::verb::get && target.substr(0, target.find('?')) == "/metrics";
    response_.result(found ? http::status::ok : http::status::not_found);
    response_.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    response_.keep_alive(false);
    response_.body() = found ? page() : "the only page is GET /metrics\n";
    response_.prepare_payload();
    http::async_write(socket_, response_,
                      [self = shared_from_this()](boost::system::error_code, size_t) {});
  }

  Tcp::socket socket_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

}  // namespace

class MetricsServer::Listener {
 public:
  Listener(const Address& address, Page page)
      : page_(std::move(page)),
        acceptor_(
            context_,
            *Tcp::resolver(context_).resolve(address.host, std::to_string(address.port)).begin()) {
    accept();
    thread_ = std::jthread([this](const std::stop_token& stop) {
      const std::stop_callback on_stop(stop, [this] { context_.stop(); });
      context_.run();
    });
  }

  uint16_t port() const { return acceptor_.local_endpoint().port(); }

 private:
  void accept() {
    acceptor_.async_accept([this](boost::system::error_code error, Tcp::socket socket) {
      if (!error) admit(std::move(socket));
      // An error is most likely a lack of descriptors, which would come again at once.
      pause_.expires_after(kAcceptPause * (error ? 1 : 0));
      pause_.async_wait([this](boost::system::error_code) { accept(); });
    });
  }

  void admit(Tcp::socket socket) {
    exchanges_.remove_if([](const auto& other) { return other.expired(); });
    if (exchanges_.size() >= kMaxExchanges) {
      exchanges_.front().lock()->close();
      exchanges_.pop_front();
    }
    const auto exchange = std::make_shared<Exchange>(std::move(socket));
    exchanges_.push_back(exchange);
    exchange->start(page_);
  }

  Page page_;
  asio::io_context context_{1};
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_{context_};
  std::list<std::weak_ptr<Exchange>> exchanges_;
  std::jthread thread_;
};

MetricsServer::MetricsServer(const Address& address, Page page) : address_(address) {
  try {
    listener_ = std::make_unique<Listener>(address, std::move(page));
    address_.port = listener_->port();
  } catch (const boost::system::system_error& error) {
    fail(ErrorCode::kOperatingSystem, "cannot serve metrics on {}: {}", address.to_string(),
         error.code().message());
  }
}

MetricsServer::~MetricsServer() = default;

}  // namespace graphfeed
