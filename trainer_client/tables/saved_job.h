#pragma once

#include <memory>
#include <optional>
#include <string>

#include "graphfeed/trainer_client/connection.h"
#include "graphfeed/trainer_client/tables/table_options.h"

// Saving and resuming a whole job. Every rank makes these calls, at the same point.
namespace graphfeed::client {

// A save that the servers are still writing. Destroying this object does not wait for it. If
// private servers end before the save is written, the folder keeps the previous checkpoint.
class [[nodiscard]] PendingSave {
 public:
  PendingSave(std::shared_ptr<Connection::Link> link, std::string folder, std::string id)
      : link_(std::move(link)), folder_(std::move(folder)), id_(std::move(id)) {}

  // Blocks until the checkpoint is on disk, or throws the error that stopped the save.
  SaveResult wait(const InterruptCheck& check = never_interrupt) const;

 private:
  std::shared_ptr<Connection::Link> link_;
  std::string folder_;
  std::string id_;
};

// Blocks until the servers have copied the tables. If the previous save failed, and nobody has
// waited for it, this throws that failure instead.
PendingSave save_job(const Connection& connection, const std::string& folder, const JobState& state,
                     const RankOptions& options, const InterruptCheck& check = never_interrupt);

// Loads the tables and returns the saved state, or nothing if the folder has no checkpoint yet.
std::optional<ResumedJob> resume_job(const Connection& connection, const std::string& folder,
                                     const RankOptions& options, MissingRows missing,
                                     const InterruptCheck& check = never_interrupt);

}  // namespace graphfeed::client
