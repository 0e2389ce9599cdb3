#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace graphfeed {

using Command = std::vector<std::string>;

// Commands that reach another machine through OpenSSH. Keys and host-key checking are left to the
// user's own configuration.
struct RemoteShell {
  std::optional<uint16_t> port;
  std::optional<std::string> user;
  std::optional<std::string> config_file;
  // How long a silent connection is kept.
  std::chrono::milliseconds patience = std::chrono::seconds(30);

  Command run(const std::string& host, const Command& command) const;

  // Copies a partition folder's top-level files and some of its partitions, with rsync. It adds and
  // updates but never deletes. With no host, the destination is on this machine. Leaving out the
  // manifest keeps readers of the destination from seeing a new version yet.
  Command copy(const std::string& folder, const std::vector<uint32_t>& parts,
               const std::optional<std::string>& host, const std::string& destination,
               bool with_manifest = true) const;
  // Copies the manifest of the host's `folder`, if there is one, to the same path under
  // `destination` on this machine.
  Command fetch_manifest(const std::optional<std::string>& host, const std::string& folder,
                         const std::string& destination) const;

 private:
  Command ssh() const;
};

// The command as a POSIX shell would need it written.
std::string shell_line(const Command& command);

}  // namespace graphfeed
