#pragma once

#include "graphfeed/deploy/reporter.h"

namespace graphfeed {

// Runs one host's share of a job: starts its server, waits for the other hosts, runs its trainers,
// keeps serving until every host has finished, and cleans up. A failure anywhere ends it.
// Changes the process's working folder and environment. Returns the exit status.
int run_host(const v1::Job& job, Reporter& reporter);

// Like run_host(), for a job that the launcher sends on standard input.
int run_launched_host();

}  // namespace graphfeed
