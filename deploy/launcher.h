#pragma once

#include <optional>
#include <string>

#include "graphfeed/deploy/remote_shell.h"
#include "graphfeed/proto/control.pb.h"

namespace graphfeed {

struct LaunchOptions {
  RemoteShell shell;
  // The path of `graphfeed` on other machines; the same as here by default.
  std::optional<std::string> remote_program;
  // A partition folder here, from which each host is first sent its share.
  std::optional<std::string> copy_from;
  // By default a folder named after the job, under graphfeed-logs in the working folder.
  std::optional<std::string> log_folder;
  bool dry_run = false;
  // For a dry run whose folder is yet to be written.
  std::optional<uint32_t> partition_count;
};

// Runs `graphfeed host` on each of the job's hosts, and returns the job's exit status.
//
// The job goes to each host on its standard input, so the token and the user's command never pass
// through ssh's command line or a shell. A host stops when that input closes or falls silent, so
// the job ends everywhere even if the launcher is killed.
int launch(v1::Job job, const LaunchOptions& options);

// Copies to each host the files that it lacks from its share of `copy_from`, and starts no job.
// Servers may be running on the hosts meanwhile.
int send_to_hosts(const v1::Job& job, const LaunchOptions& options);

}  // namespace graphfeed
