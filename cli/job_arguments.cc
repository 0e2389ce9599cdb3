#include "graphfeed/cli/job_arguments.h"

#include <filesystem>
#include <regex>

#include "graphfeed/cli/commands.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/common/version.h"
#include "graphfeed/deploy/host_file.h"
#include "graphfeed/deploy/job_output.h"
#include "graphfeed/partition_book/host_shares.h"
#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/partitioner/paths.h"
#include "graphfeed/proto/limits.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kMaxTrainers = 255;

bool is_setting(const std::string& word) {
  const size_t name_end =
      word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789");
  return name_end != 0 && name_end != word.npos && word[name_end] == '=';
}

}  // namespace

void JobArguments::add_ignored(const std::string& flag, bool takes_value,
                               const std::string& reason) {
  CLI::Option* option = takes_value ? command_->add_option(both_spellings(flag))
                                    : command_->add_flag(both_spellings(flag));
  ignored_.emplace_back(option->group(""), flag + " is ignored: " + reason);
}

void JobArguments::add_to(CLI::App& command, double start_timeout_s) {
  command_ = &command;
  start_timeout_s_ = start_timeout_s;
  command.prefix_command();
  const auto add = option_adder(command);
  add("--part-config", folder_,
      "The partition folder, at the same path on every host (required). Its graph.json, or the "
      "JSON of a graph that DGL partitioned, works too")
      ->type_name("DIR");
  add("--import-to", import_to_,
      "The folder to convert DGL's partitions into (default: NAME.graphfeed, beside NAME.json)")
      ->type_name("DIR");
  hosts_.add_to(command);
  add("--workspace", workspace_,
      "The working folder on every host (default: the current folder). Relative paths in "
      "--part-config, --import-to and --ip-config start here")
      ->type_name("DIR");
  add("--num-trainers", trainers_, "Trainers per host (required)")
      ->check(CLI::Range(1U, kMaxTrainers));
  add("--num-samplers", samplers_per_trainer_,
      "Samplers per trainer. A host's trainers share them, and a host has at most 255 (default: 0, "
      "which gives each host one)")
      ->check(CLI::Range(0U, kMaxSamplers));
  add("--num-omp-threads", omp_threads_,
      "OMP_NUM_THREADS for each trainer (default: that variable if it is set, or else half of the "
      "host's cores divided by --num-trainers)");
  command
      .add_option(both_spellings("--extra-envs"),
                  "Environment variables to set for every process of the job")
      ->type_name("NAME=VALUE")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  add("--master-port", master_port_, "The port for torch.distributed (default: any free port)");
  add("--start-timeout", start_timeout_s_, "Seconds that a host may take to come up")
      ->check(CLI::Range(0.01, 1e6))
      ->capture_default_str();
  add("--stop-timeout", stop_timeout_s_,
      "Seconds that a trainer may take to stop before it gets SIGKILL")
      ->check(CLI::Range(0.0, 1e6))
      ->capture_default_str();
  server_.add_to(command);
  add("--max-restarts", max_restarts_,
      "How many times each host's server may be restarted, over the whole job")
      ->capture_default_str();
  add("--restart-trainers", trainer_restarts_,
      "How many times to restart all ranks when one fails. The servers stay up")
      ->type_name("N")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->capture_default_str();
  add("--metrics-port", metrics_port_,
      "The port on which each server offers Prometheus metrics, which need no token (default: "
      "none)");
  add("--job", name_,
      "The job's name (default: made from the time by launch, and \"default\" for host)")
      ->type_name("NAME");
  add("--log-dir", log_folder,
      "The folder for the logs of each host and rank (default: graphfeed-logs/NAME for launch, and "
      "no logs for host)")
      ->type_name("DIR");
  command.add_flag("--insecure", insecure_,
                   "Allow servers without a token, which anyone who can reach them can use");

  add_ignored("--num-servers", true, "each host has one server, with as many threads as it needs");
  add_ignored("--num-server-threads", true, "a server uses as many threads as it needs");
  add_ignored("--graph-format", true, "one storage format serves every kind of loader");
  add_ignored("--keep-alive", false, "for servers that outlive a job, run `graphfeed serve`");
  add_ignored("--server-name", true, "for servers that outlive a job, run `graphfeed serve`");
  for (const char* flag : {"--inference", "--lm-encoder-only"})
    add_ignored(flag, false, "there are no built-in scripts");
  for (const char* flag :
       {"--do-nid-remap", "--output-chunk-size", "--with-shared-fs", "--preserve-input"}) {
    add_ignored(flag, true, "for raw IDs, run graphstorm.gconstruct.remap_result on the results");
  }
  add_ignored("--verbose", true, "all output is shown");
}

void JobArguments::add_command(v1::Job& job) const {
  for (const std::string& setting : command_->get_option("--extra-envs")->results()) {
    if (!is_setting(setting)) refuse("--extra-envs takes NAME=VALUE, not {}", quote(setting));
    job.add_environment(setting);
  }
  std::vector<std::string> words = command_->remaining();
  const bool delimited = !words.empty() && words.front() == "--";
  if (delimited) words.erase(words.begin());
  if (words.empty()) refuse("no command is given; put the trainer's command after --");
  if (!delimited && words.front().starts_with('-'))
    refuse("there is no flag {}", quote(words.front()));
  const size_t first_gap = words.front().find_first_of(" \t\n");
  const bool is_script = words.front().substr(0, first_gap).ends_with(".py");
  std::error_code too_long;
  if (first_gap != std::string::npos &&
      !fs::exists(fs::path(job.workspace()) / words.front(), too_long)) {
    if (words.size() > 1)
      refuse("{} follows a command that is one string; put flags before it", quote(words[1]));
    words = {"bash", "-c", (is_script ? "python3 " : "") + words.front()};
  } else if (words.front().ends_with(".py")) {
    words.insert(words.begin(), "python3");
  }
  job.mutable_command()->Assign(words.begin(), words.end());
}

std::string JobArguments::workspace() const { return fs::absolute(workspace_).lexically_normal(); }

JobFolder JobArguments::folder_of(const std::string& path) const {
  if (!import_to_) return {path, std::nullopt};
  return {path, fs::path(workspace()) / *import_to_};
}

JobFolder JobArguments::folder() const { return folder_of(join_path(workspace(), *folder_)); }

v1::Job JobArguments::make_job(const std::string& default_name) const {
  v1::Job job;
  job.set_workspace(workspace());
  add_command(job);
  if (!folder_ || !trainers_) refuse("--part-config and --num-trainers are required");
  job.set_version(kVersion);
  job.set_name(name_.value_or(default_name));
  if (!std::regex_match(job.name(), std::regex("\\w[\\w.-]*"))) {
    refuse("the job's name is {} (valid: letters, digits, dots, dashes and underscores)",
           quote(job.name()));
  }
  job.set_folder(folder().path());
  job.set_dgl_config(folder().dgl_config().value_or(""));
  for (const Address& host : hosts_.read(job.workspace())) job.add_hosts(host.to_string());
  // A single host can take any free port, so that jobs on one machine never collide.
  if (job.hosts().empty()) job.add_hosts("127.0.0.1:0");
  job.set_trainers(*trainers_);
  job.set_samplers(samplers_per_trainer_ * *trainers_);
  if (job.samplers() > kMaxSamplers)
    refuse("--num-trainers times --num-samplers is {} (valid: at most {})", job.samplers(),
           kMaxSamplers);
  job.set_stop_timeout_ms(static_cast<uint64_t>(stop_timeout_s_ * 1000));
  job.set_omp_threads(omp_threads_);
  job.set_master_port(master_port_);
  job.set_start_timeout_ms(static_cast<uint64_t>(start_timeout_s_ * 1000));
  if (server_.memory) job.set_memory(*server_.memory);
  job.mutable_file_roots()->Assign(server_.file_roots.begin(), server_.file_roots.end());
  job.set_trainer_restarts(trainer_restarts_);
  if (server_.ring_memory) job.set_ring_memory(*server_.ring_memory);
  if (server_.feature_memory) job.set_feature_memory(*server_.feature_memory);
  job.set_cache_memory(server_.cache_memory);
  job.set_table_dir(server_.table_dir);
  job.set_insecure(insecure_);
  job.set_recovery_timeout_ms(server_.recovery_timeout().count());
  job.set_sampler_timeout_ms(server_.sampler_timeout().count());
  job.set_max_restarts(max_restarts_);
  check_replicas(server_.replicas, job.hosts_size());
  job.set_replicas(server_.replicas);
  job.set_verify(server_.verify);
  if (metrics_port_) job.set_metrics_port(*metrics_port_);
  for (const auto& [option, notice] : ignored_) {
    if (option->count() > 0) say(notice);
  }
  return job;
}

std::vector<std::string> with_one_setting_per_flag(const std::vector<std::string>& words) {
  std::vector<std::string> spread;
  bool in_list = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      spread.insert(spread.end(), word, words.end());
      break;
    }
    const bool after_flag =
        !spread.empty() && (spread.back() == "--extra-envs" || spread.back() == "--extra_envs");
    // The last word is the command, even if it starts with a setting.
    const bool continues = in_list && is_setting(*word) && word + 1 != words.end();
    if (continues) spread.emplace_back("--extra-envs");
    in_list = after_flag || continues;
    spread.push_back(*word);
  }
  return spread;
}

}  // namespace graphfeed
