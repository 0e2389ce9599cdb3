#include "graphfeed/trainer_client/tables/saved_job.h"

#include "graphfeed/proto/rpc/table_methods.h"
#include "graphfeed/trainer_client/job_environment.h"
#include "graphfeed/trainer_client/tables/steps.h"
#include "graphfeed/trainer_client/tables/table_calls.h"

namespace graphfeed::client {

SaveResult PendingSave::wait(const InterruptCheck& check) const {
  const auto session = Connection::refreshed_through(link_)->session();
  v1::CheckpointRequest request = checkpoint_request(*session, folder_, {});
  request.set_save_id(id_);
  return {call(*session, rpc::kFinishSave, request, check).split_over_hosts()};
}

PendingSave save_job(const Connection& connection, const std::string& folder, const JobState& state,
                     const RankOptions& options, const InterruptCheck& check) {
  const std::string path = absolute_path("the checkpoint", folder);
  return {connection.link(), path, meet_to_save(connection, options, path, state, check)};
}

std::optional<ResumedJob> resume_job(const Connection& connection, const std::string& folder,
                                     const RankOptions& options, MissingRows missing,
                                     const InterruptCheck& check) {
  const auto session = connection.session();
  v1::CheckpointRequest request = checkpoint_request(*session, folder, {});
  request.set_init_missing(missing == MissingRows::kInit);
  request.set_rank(rank_in_job(options.rank, options.world_size).rank);
  // Every rank has made its tables before the load, and none trains before the others have loaded.
  barrier(connection, options, "resuming " + quote(request.folder()), check);
  v1::TablesReply reply = call(*session, rpc::kLoadTables, request, check);
  barrier(connection, options, "having resumed the save " + quote(reply.save_id()), check);
  if (reply.save_id().empty()) return std::nullopt;
  return ResumedJob{{std::move(*reply.mutable_state()), std::move(*reply.mutable_rank_state())},
                    reply.saved_ranks()};
}

}  // namespace graphfeed::client
