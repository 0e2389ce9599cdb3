#include "graphfeed/deploy/remote_shell.h"

#include "graphfeed/common/escaping.h"
#include "graphfeed/partition_book/names.h"

namespace graphfeed {
namespace {

std::string rsync_prefix(const std::optional<std::string>& host) {
  return !host ? "" : host->find(':') != host->npos ? "[" + *host + "]:" : *host + ":";
}

}  // namespace

std::string shell_line(const Command& command) {
  std::string line;
  for (const std::string& word : command) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

Command RemoteShell::ssh() const {
  // No terminal, so bytes pass unchanged; no prompts, since nobody could answer them.
  Command command{"ssh",
                  "-T",
                  "-oBatchMode=yes",
                  "-oConnectTimeout=10",
                  "-oServerAliveInterval=5",
                  "-oServerAliveCountMax=" + std::to_string(patience / std::chrono::seconds(5))};
  if (config_file) command.insert(command.end(), {"-F", *config_file});
  if (port) command.insert(command.end(), {"-p", std::to_string(*port)});
  if (user) command.insert(command.end(), {"-l", *user});
  return command;
}

Command RemoteShell::run(const std::string& host, const Command& command) const {
  Command remote = ssh();
  remote.insert(remote.end(), {"--", host, "exec " + shell_line(command)});
  return remote;
}

Command RemoteShell::copy(const std::string& folder, const std::vector<uint32_t>& parts,
                          const std::optional<std::string>& host, const std::string& destination,
                          bool with_manifest) const {
  // Times are compared to the nanosecond (--modify-window=-1), since files from two runs of the
  // partitioner can have the same size and be written in the same second.
  Command command{"rsync",        "--recursive", "--times",        "--modify-window=-1",
                  "--copy-links", "--mkpath",    "--protect-args", "--rsh=" + shell_line(ssh())};
  if (!with_manifest) command.push_back(std::string("--exclude=/") + file_names::kManifest);
  for (const uint32_t part : parts)
    command.push_back("--include=/" + file_names::partition(part) + "/");
  command.insert(command.end(),
                 {"--exclude=/*/", "--", folder + "/", rsync_prefix(host) + destination + "/"});
  return command;
}

Command RemoteShell::fetch_manifest(const std::optional<std::string>& host,
                                    const std::string& folder,
                                    const std::string& destination) const {
  // With --relative, a folder that does not exist is only another missing argument.
  return {"rsync",
          "--copy-links",
          "--mkpath",
          "--protect-args",
          "--ignore-missing-args",
          "--relative",
          "--no-implied-dirs",
          "--rsh=" + shell_line(ssh()),
          "--",
          rsync_prefix(host) + folder + "/" + file_names::kManifest,
          destination + "/"};
}

}  // namespace graphfeed
