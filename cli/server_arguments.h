#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/recovery.h"
#include "graphfeed/proto/rpc/address.h"

// The flags that `serve`, `launch` and `host` share.
namespace graphfeed {

// "--num-trainers" with DGL's spelling of it, "--num_trainers".
std::string both_spellings(const std::string& flag);

// A function that adds an option to the command, in both spellings.
inline auto option_adder(CLI::App& command) {
  return [&command](const char* flag, auto& value, const char* help) {
    return command.add_option(both_spellings(flag), value, help);
  };
}

// The flags that name a cluster's hosts.
struct HostListArguments {
  void add_to(CLI::App& command);
  // Empty if neither flag was given. A relative file is taken from `base`.
  std::vector<Address> read(const std::string& base = ".") const;

  std::optional<std::string> file;
  std::optional<std::string> list;
};

// The flags for a server's memory, and for recovery from failures.
struct ServerArguments {
  void add_to(CLI::App& command);

  std::chrono::milliseconds recovery_timeout() const;
  std::chrono::milliseconds sampler_timeout() const;

  std::optional<uint64_t> memory;
  std::optional<uint64_t> ring_memory;
  std::optional<uint64_t> feature_memory;
  uint64_t cache_memory = 0;
  std::string table_dir;
  std::vector<std::string> file_roots;
  double recovery_timeout_s = Seconds(kDefaultRecoveryTimeout).count();
  double sampler_timeout_s = Seconds(kDefaultSamplerTimeout).count();
  uint32_t replicas = 1;
  bool verify = false;
};

}  // namespace graphfeed
