#include "graphfeed/common/child_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;

// Returns zero or an error number.
int spawn(pid_t& pid, const std::vector<std::string>& command, const UniqueFd& socket) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket.get(), kParentSocketFd);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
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

  const int result = posix_spawn(&pid, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return result;
}

std::string describe_ending(int status) {
  if (WIFEXITED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  if (signal == SIGKILL) return "was killed by SIGKILL (by a user, or for lack of memory)";
  return std::format("was killed by signal {} ({})", signal, strsignal(signal));
}

// The executable or shared library that this code was linked into.
fs::path running_module() {
  Dl_info info{};
  link_map* module = nullptr;
  dladdr1(reinterpret_cast<void*>(&running_module), &info, reinterpret_cast<void**>(&module),
          RTLD_DL_LINKMAP);
  if (module && *module->l_name) return fs::absolute(module->l_name);
  return fs::read_symlink("/proc/self/exe");
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command) : parent_(getpid()) {
  auto [ours, theirs] = MessageSocket::make_pair();
  const std::string program = quote(command.front());
  if (const int number = spawn(pid_, command, theirs.descriptor())) {
    errno = number;
    fail_errno("cannot start {}", program);
  }
  socket_ = std::move(ours);
}

ChildProcess::~ChildProcess() { stop(std::chrono::milliseconds(0)); }

std::string ChildProcess::stop(std::chrono::milliseconds grace) {
  if (!ending_.empty() || getpid() != parent_) return ending_;
  // shutdown() reaches the child even while a forked process holds a copy of the socket.
  shutdown(socket_.descriptor().get(), SHUT_WR);

  // The child's end of the socket closes as it exits.
  pollfd hang_up{socket_.descriptor().get(), 0, 0};
  TEMP_FAILURE_RETRY(poll(&hang_up, 1, static_cast<int>(grace.count())));

  int status = 0;
  pid_t reaped = waitpid(pid_, &status, WNOHANG);
  if (reaped == 0) {
    kill(pid_, SIGKILL);
    reaped = static_cast<pid_t>(TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)));
  }
  socket_ = {};
  return ending_ = reaped == pid_ ? describe_ending(status) : "exited";
}

UniqueFd watch_process(pid_t pid) {
  return UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

std::string find_program(const std::string& name) {
  const fs::path home = running_module().parent_path();
  std::vector<fs::path> folders{home, home / "bin"};
  const char* path = std::getenv("PATH");
  std::istringstream entries(path ? path : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!entry.empty()) folders.emplace_back(entry);
  }
  for (const fs::path& folder : folders) {
    const fs::path candidate = folder / name;
    std::error_code unreadable;
    if (fs::is_regular_file(candidate, unreadable) && access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  fail(ErrorCode::kSystem, "cannot find the program {} in {} or on PATH", quote(name),
       quote(home.string()));
}

}  // namespace graphfeed
