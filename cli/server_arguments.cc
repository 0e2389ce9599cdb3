#include "graphfeed/cli/server_arguments.h"

#include <filesystem>

#include "graphfeed/deploy/host_file.h"

namespace graphfeed {

std::string both_spellings(const std::string& flag) {
  std::string other = flag;
  std::replace(other.begin() + 2, other.end(), '-', '_');
  return other == flag ? flag : flag + "," + other;
}

void HostListArguments::add_to(CLI::App& command) {
  auto* option = command
                     .add_option(both_spellings("--ip-config"), file,
                                 "A file with one host per line, as HOST, HOST PORT or HOST:PORT. "
                                 "The default port is 30050")
                     ->type_name("FILE");
  command.add_option("--hosts", list, "The hosts, separated by commas, in place of --ip-config")
      ->type_name("LIST")
      ->excludes(option);
}

std::vector<Address> HostListArguments::read(const std::string& base) const {
  if (file) return read_host_file((std::filesystem::path(base) / *file).lexically_normal());
  return list ? parse_host_list(*list) : std::vector<Address>();
}

void ServerArguments::add_to(CLI::App& command) {
  const auto add = option_adder(command);
  add("--memory", memory,
      "Each host's memory budget for batches, sampling, views, caches, calls and tables (default: "
      "three quarters of its memory, plus --cache-memory and any --ring-memory beyond half)")
      ->transform(CLI::AsSizeValue(false));
  add("--ring-memory", ring_memory,
      "How much of --memory batches and seeds may take (default: half of --memory if that is "
      "given, or else "
      "half of the host's memory)")
      ->transform(CLI::AsSizeValue(false));
  add("--feature-memory", feature_memory,
      "Each host's memory for the features of its partitions. Rows that do not fit are read from "
      "disk (default: the available memory)")
      ->transform(CLI::AsSizeValue(false));
  add("--cache-memory", cache_memory,
      "Each host's memory for caching other hosts' feature rows (default: 0)")
      ->transform(CLI::AsSizeValue(false));
  add("--table-dir", table_dir,
      "The folder on each host for tables that do not fit in memory (default: TMPDIR, or else "
      "/var/tmp)")
      ->type_name("DIR");
  add("--file-root", file_roots,
      "Allow checkpoints and exports only within this folder or URL. May be given more than once "
      "(default: anywhere)")
      ->type_name("DIR")
      ->allow_extra_args(false);
  const auto add_timeout = [&](const char* flag, double& seconds, const char* help) {
    add(flag, seconds, help)
        ->check(CLI::Range(Seconds(kShortestTimeout).count(), Seconds(kLongestTimeout).count()))
        ->capture_default_str();
  };
  add_timeout("--recovery-timeout", recovery_timeout_s, "Seconds to keep retrying a lost server");
  add_timeout("--sampler-timeout", sampler_timeout_s,
              "Seconds that one batch may take to build before its sampler is replaced");
  command.add_option("--replicas", replicas, "How many hosts hold each partition")
      ->capture_default_str();
  command.add_flag(
      "--verify", verify,
      "Read all of the host's partitions at the first start, and check their checksums");
}

std::chrono::milliseconds ServerArguments::recovery_timeout() const {
  return std::chrono::round<std::chrono::milliseconds>(Seconds(recovery_timeout_s));
}

std::chrono::milliseconds ServerArguments::sampler_timeout() const {
  return std::chrono::round<std::chrono::milliseconds>(Seconds(sampler_timeout_s));
}

}  // namespace graphfeed
