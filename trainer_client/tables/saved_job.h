#pragma once

#include <memory>
#include <optional>
#include <string>

#include "graphfeed/trainer_client/connection.h"
#include "graphfeed/trainer_client/tables/table_options.h"

// Saving and resuming a whole job. Every rank makes these calls, at the same point.
namespace graphfeed::client {

// A save that the servers are still writing. Dropping it does not wait, and private servers that
// end before it is written leave the checkpoint before it.
class [[nodiscard]] PendingSave {
 public:
  PendingSave(std::shared_ptr<Connection::Link> link, std::string folder, std::string id)
      : link_(std::move(link)), folder_(std::move(folder)), id_(std::move(id)) {}

  // Returns once it is on disk, or throws why it is not.
  SaveResult wait(const InterruptCheck& check = never_interrupt) const;

 private:
  std::shared_ptr<Connection::Link> link_;
  std::string folder_;
  std::string id_;
};

// Returns once the tables have been copied. If the save before this one has failed, and nobody has
// waited for it, it throws that failure instead.
PendingSave save_job(const Connection& connection, const std::string& folder, const JobState& state,
                     const RankOptions& options, const InterruptCheck& check = never_interrupt);

// Loads the tables. Empty if the folder has no checkpoint yet.
std::optional<ResumedJob> resume_job(const Connection& connection, const std::string& folder,
                                     const RankOptions& options, MissingRows missing,
                                     const InterruptCheck& check = never_interrupt);

}  // namespace graphfeed::client
