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
  auto* option =
      command.add_option(both_spellings("--ip-config"), file, "A file with one host a line")
          ->type_name("FILE");
  command.add_option("--hosts", list, "The hosts, separated by commas")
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
      "A host's budget for batches, sampling, views, caches, calls and tables; three quarters of "
      "its memory by default")
      ->transform(CLI::AsSizeValue(false));
  add("--ring-memory", ring_memory,
      "The most of that for batches; half of --memory, or of the host's memory, by default")
      ->transform(CLI::AsSizeValue(false));
  add("--feature-memory", feature_memory,
      "A host's memory for its own rows, of which the rest are read from disk; by default what is "
      "available")
      ->transform(CLI::AsSizeValue(false));
  add("--cache-memory", cache_memory, "A host's memory for other hosts' rows")
      ->transform(CLI::AsSizeValue(false));
  add("--table-dir", table_dir,
      "Where tables go that do not fit in memory; TMPDIR or /var/tmp by default")
      ->type_name("DIR");
  add("--file-root", file_roots,
      "Keep checkpoints and exports within this folder or URL; it may be given more than once")
      ->type_name("DIR")
      ->allow_extra_args(false);
  const auto add_timeout = [&](const char* flag, double& seconds, const char* help) {
    add(flag, seconds, help)
        ->check(CLI::Range(Seconds(kShortestTimeout).count(), Seconds(kLongestTimeout).count()))
        ->capture_default_str();
  };
  add_timeout("--recovery-timeout", recovery_timeout_s, "Seconds to wait for a lost server");
  add_timeout("--sampler-timeout", sampler_timeout_s,
              "Seconds that a batch may take, before its sampler is replaced");
  command.add_option("--replicas", replicas, "How many hosts hold each partition")
      ->capture_default_str();
  command.add_flag("--verify", verify, "First read the partitions, and compare their checksums");
}

std::chrono::milliseconds ServerArguments::recovery_timeout() const {
  return std::chrono::round<std::chrono::milliseconds>(Seconds(recovery_timeout_s));
}

std::chrono::milliseconds ServerArguments::sampler_timeout() const {
  return std::chrono::round<std::chrono::milliseconds>(Seconds(sampler_timeout_s));
}

}  // namespace graphfeed
