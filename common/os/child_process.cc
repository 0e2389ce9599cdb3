#include "graphfeed/common/os/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> settings;
  for (char** setting = environ; *setting; ++setting) {
    if (!changes.contains({*setting, std::strcspn(*setting, "=")})) settings.emplace_back(*setting);
  }
  for (const auto& [name, value] : changes) settings.push_back(std::format("{}={}", name, value));
  return settings;
}

// Returns zero or an error number.
int spawn(pid_t& pid, const std::vector<std::string>& command, const SpawnOptions& options,
          const UniqueFd& socket) {
  const std::vector<char*> words = c_strings(command);
  const std::vector<std::string> environment = environment_with(options.environment);
  const std::vector<char*> settings = c_strings(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const auto give = [&](const UniqueFd& file, int number) {
    if (file) posix_spawn_file_actions_adddup2(&actions, file.get(), number);
  };
  give(options.input, STDIN_FILENO);
  give(options.output, STDOUT_FILENO);
  give(options.errors, STDERR_FILENO);
  give(socket, kParentSocketFd);
  if (!options.input) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&actions, kParentSocketFd + 1);
#endif

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int result =
      posix_spawnp(&pid, words[0], &actions, &attributes, words.data(), settings.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return result;
}

}  // namespace

int Ending::status() const {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

std::string Ending::text() const {
  if (WIFEXITED(wait_status)) return "exited with status " + std::to_string(status());
  const int signal = WTERMSIG(wait_status);
  if (signal == SIGKILL) return "was killed by SIGKILL (by a user, or for lack of memory)";
  return std::format("was killed by signal {} ({})", signal, strsignal(signal));
}

ChildProcess::ChildProcess(const std::vector<std::string>& command, const SpawnOptions& options)
    : parent_(getpid()) {
  auto [ours, theirs] = MessageSocket::make_pair();
  const std::string program = quote(command.front());
  if (const int number = spawn(pid_, command, options, theirs.descriptor())) {
    errno = number;
    fail_errno("cannot start {}", program);
  }
  socket_ = std::move(ours);
}

bool ChildProcess::has_exited() const noexcept {
  siginfo_t info{};
  return ending_ || waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

bool ChildProcess::is_stopped() const noexcept {
  siginfo_t info{};
  return !ending_ && waitid(P_PID, pid_, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid != 0;
}

void ChildProcess::kill() const noexcept {
  if (!has_exited()) ::kill(pid_, SIGKILL);
}

// shutdown() reaches the child even while a forked process holds a copy of the socket.
void ChildProcess::ask_to_stop() const noexcept { shutdown(socket_.descriptor().get(), SHUT_WR); }

Ending ChildProcess::stop(std::chrono::milliseconds grace) noexcept {
  if (ending_ || getpid() != parent_) return ending_.value_or(Ending());
  ask_to_stop();
  const auto deadline = std::chrono::steady_clock::now() + grace;
  const UniqueFd exit = watch_process(pid_);
  while (!has_exited() && std::chrono::steady_clock::now() < deadline) {
    pollfd event{exit.get(), POLLIN, 0};
    poll(&event, 1, 10);
  }
  // Kill the group before reaping the child. Afterwards its ID could belong to another group.
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0) ::kill(-pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, &ending_.emplace().wait_status, 0));
  socket_ = {};
  return *ending_;
}

UniqueFd watch_process(pid_t pid) noexcept {
  return UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

}  // namespace graphfeed
