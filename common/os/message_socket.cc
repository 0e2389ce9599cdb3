#include "graphfeed/common/os/message_socket.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "graphfeed/common/error.h"

namespace graphfeed {
namespace {

constexpr int kSocketType = SOCK_SEQPACKET | SOCK_CLOEXEC;
// A longer message might not fit the socket's buffer, so it is sent as a file, attached to the
// one-byte message kInFile.
constexpr size_t kLongestInline = 64 << 10;
constexpr std::string_view kInFile{"\0", 1};

struct alignas(cmsghdr) ControlBuffer : std::array<char, CMSG_SPACE(sizeof(int))> {};

struct AbstractAddress {
  explicit AbstractAddress(const std::string& name) {
    address.sun_family = AF_UNIX;
    const size_t copied = name.copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
    length = offsetof(sockaddr_un, sun_path) + 1 + copied;
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{};
  socklen_t length = 0;
};

UniqueFd make_socket(int flags) {
  UniqueFd made(socket(AF_UNIX, kSocketType | flags, 0));
  if (!made) fail_errno("cannot create a Unix socket");
  return made;
}

bool peer_is_gone() { return errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN; }

}  // namespace

std::pair<MessageSocket, MessageSocket> MessageSocket::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, kSocketType, 0, ends.data()) != 0) {
    fail_errno("cannot create a socket pair");
  }
  return {MessageSocket(UniqueFd(ends[0])), MessageSocket(UniqueFd(ends[1]))};
}

MessageSocket MessageSocket::listen(const std::string& name) {
  UniqueFd listener = make_socket(SOCK_NONBLOCK);
  const AbstractAddress address(name);
  if (bind(listener.get(), address.get(), address.length) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0) {
    fail_errno("cannot listen on the Unix socket {}", name);
  }
  return MessageSocket(std::move(listener));
}

std::optional<MessageSocket> MessageSocket::connect(const std::string& name) {
  UniqueFd connection = make_socket(0);
  const AbstractAddress address(name);
  // Without a timeout, connect() would block for ever on a full listener that never accepts.
  const timeval patience{.tv_sec = 2};
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
  if (TEMP_FAILURE_RETRY(::connect(connection.get(), address.get(), address.length)) != 0) {
    return std::nullopt;
  }
  return MessageSocket(std::move(connection));
}

std::optional<MessageSocket> MessageSocket::accept() const {
  UniqueFd connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (connection) return MessageSocket(std::move(connection));
  if (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR) return std::nullopt;
  fail_errno("cannot accept on a Unix socket");
}

bool MessageSocket::peer_is_same_user() const {
  ucred credentials{};
  socklen_t length = sizeof(credentials);
  return getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &length) == 0 &&
         credentials.uid == geteuid();
}

bool MessageSocket::send(std::string_view bytes, const UniqueFd& descriptor) const {
  if (bytes.size() > kLongestInline && !descriptor) {
    const UniqueFd file(memfd_create("graphfeed-message", MFD_CLOEXEC));
    if (!file) fail_errno("cannot make room for a message of {} bytes", bytes.size());
    write_all(file, std::as_bytes(std::span(bytes)), "a message");
    return send(kInFile, file);
  }
  iovec body{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr header{.msg_iov = &body, .msg_iovlen = 1};
  ControlBuffer control{};
  if (descriptor) {
    header.msg_control = control.data();
    header.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    const int fd = descriptor.get();
    std::memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
  }
  if (sendmsg(socket_.get(), &header, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0) return true;
  if (peer_is_gone()) return false;
  fail_errno("cannot send {} bytes over a Unix socket", bytes.size());
}

void MessageSocket::send_if_room(std::string_view bytes) const {
  // A Unix socket counts as writable while at most a quarter of its buffer is taken.
  pollfd watched{socket_.get(), POLLOUT, 0};
  if (poll(&watched, 1, 0) > 0) send(bytes);
}

std::optional<MessageSocket::Message> MessageSocket::receive() const {
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket_.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC));
  if (size == 0 || (size < 0 && peer_is_gone())) return std::nullopt;
  if (size < 0) fail_errno("cannot receive from a Unix socket");

  Message message{std::string(size, '\0'), {}};
  iovec body{message.bytes.data(), message.bytes.size()};
  ControlBuffer control{};
  msghdr header{.msg_iov = &body,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
  if (TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &header, MSG_CMSG_CLOEXEC)) < 0) {
    if (peer_is_gone()) return std::nullopt;
    fail_errno("cannot receive from a Unix socket");
  }
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header); rights && rights->cmsg_type == SCM_RIGHTS) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
    message.descriptor = UniqueFd(fd);
  }
  if (header.msg_flags & MSG_CTRUNC) {
    fail(ErrorCode::kResourceExhausted, "cannot receive a descriptor: too many open files");
  }
  if (message.bytes == kInFile && message.descriptor) {
    const UniqueFd file = std::move(message.descriptor);
    message.bytes.resize(size_of_file(file));
    if (pread(file.get(), message.bytes.data(), message.bytes.size(), 0) !=
        std::ssize(message.bytes))
      fail_errno("cannot read a message of {} bytes", message.bytes.size());
  }
  return message;
}

bool MessageSocket::wait_readable(std::chrono::milliseconds timeout) const {
  pollfd watched{socket_.get(), POLLIN, 0};
  return poll(&watched, 1, static_cast<int>(timeout.count())) > 0;
}

void MessageSocket::shut_down() const { shutdown(socket_.get(), SHUT_RDWR); }

}  // namespace graphfeed
