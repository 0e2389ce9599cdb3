#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/cli/job_folder.h"
#include "graphfeed/cli/server_arguments.h"
#include "graphfeed/proto/control.pb.h"

namespace graphfeed {

// The flags that `launch` and `host` share.
class JobArguments {
 public:
  void add_to(CLI::App& command, double start_timeout_s);
  void add_ignored(const std::string& flag, bool takes_value, const std::string& reason);

  // Call it after parsing. Prints a notice for each flag that has no meaning here.
  v1::Job make_job(const std::string& default_name) const;
  // The folder that --part-config names. Call it after make_job().
  JobFolder folder() const;
  JobFolder folder_of(const std::string& path) const;

  std::optional<std::string> log_folder;

 private:
  void add_command(v1::Job& job) const;
  std::string workspace() const;

  CLI::App* command_ = nullptr;
  HostListArguments hosts_;
  ServerArguments server_;
  uint32_t max_restarts_ = kDefaultMaxRestarts;
  uint32_t trainer_restarts_ = 0;
  std::optional<uint16_t> metrics_port_;
  std::string workspace_ = ".";
  std::optional<std::string> folder_;
  std::optional<std::string> import_to_;
  std::optional<std::string> name_;
  std::optional<uint32_t> trainers_;
  uint32_t samplers_per_trainer_ = 0;
  uint32_t omp_threads_ = 0;
  uint16_t master_port_ = 0;
  double start_timeout_s_ = 0;
  double stop_timeout_s_ = 10;
  bool insecure_ = false;
  std::vector<std::pair<CLI::Option*, std::string>> ignored_;
};

}  // namespace graphfeed
