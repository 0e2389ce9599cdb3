#include "graphfeed/tables/coordinator.h"

#include <algorithm>

#include "graphfeed/common/escaping.h"
#include "graphfeed/common/text.h"
#include "graphfeed/common/work_context.h"
#include "graphfeed/tables/census.h"
#include "graphfeed/tables/initial_rows.h"

namespace graphfeed::tables {
namespace {

void check_attachable(const v1::ShardState& existing, const v1::OpenTableRequest& request) {
  check_not_lost(existing.info());
  const v1::Table& table = existing.info().table();
  v1::Table wanted = table;
  if (!request.table().dtype().empty()) wanted.set_dtype(request.table().dtype());
  if (request.has_shape()) *wanted.mutable_row_shape() = request.table().row_shape();
  rows_of(wanted);
  if (!have_same_rows(table, wanted)) {
    refuse("{} has {}, and cannot be attached with {}", label_of(table), describe_rows(table),
           describe_rows(wanted));
  }
  // Otherwise the values would be those of whichever rank came first.
  const v1::Initializer& first = existing.initializer();
  const v1::Initializer& own = request.initializer();
  if (first.kind() != v1::Initializer::ZEROS && own.kind() != v1::Initializer::ZEROS &&
      describe(first) != describe(own)) {
    refuse("{} has just been given {}, and cannot be attached with {}", label_of(table),
           describe(first), describe(own));
  }
}

// Throws if the rank's gradients come from rows that a load has replaced.
void check_generations(const TableStore& store, const v1::StepRequest& step) {
  for (const auto& update : step.updates()) {
    for (const uint64_t generation : update.generations()) {
      if (generation == store.find(update.table())->generation()) continue;
      fail(
          ErrorCode::kTableLost,
          "{} was loaded from a checkpoint after rank {} read rows of it, so no row was changed, "
          "and the gradients are discarded; to go on from the same point, have every rank load its "
          "last checkpoint, {}",
          label_of(update.table()), step.attendance().rank(),
          quote(store.last_checkpoint(update.table())));
    }
  }
}

}  // namespace

v1::TablesReply Coordinator::run(const Book& book, const v1::CoordinatorRequest& request,
                                 const std::function<bool()>& caller_is_gone) {
  const WorkScope whoever_asks(nullptr);
  const auto turn_of = [&](const std::string& job) {
    JobTurns::Turn turn = turns_.take(job);
    // A caller that has given up may have made later calls, which this one would undo.
    if (caller_is_gone()) refuse("the caller is gone");
    return turn;
  };
  v1::TablesReply reply;
  if (request.has_open()) {
    const auto turn = turn_of(request.open().table().job());
    *reply.add_tables() = open(book, request.open());
  } else if (request.has_list()) {
    const auto turn = turn_of(request.list().job());
    for (const auto& [key, state] : take_census(placement_, request.list().job()))
      *reply.add_tables() = state.info();
  } else if (request.has_drop()) {
    const auto turn = turn_of(request.drop().table().job());
    reply = drop(book, request.drop().table());
  } else if (request.has_save()) {
    JobTurns::Turn turn = turn_of(request.save().job());
    const Checkpointer::Outcome outcome = checkpointer_.begin_save(book, request.save());
    turn = nullptr;
    reply = outcome.get();
  } else if (request.has_finish_save()) {
    reply = checkpointer_.finish_save(request.finish_save());
  } else if (request.has_load()) {
    const auto turn = turn_of(request.load().job());
    reply = checkpointer_.load(book, request.load());
  } else if (request.has_vote()) {
    reply = attend(book, request.vote(), caller_is_gone);
  } else if (request.has_leave()) {
    leave(request.leave());
  } else {
    refuse("the request is unknown");
  }
  return reply;
}

v1::TablesReply Coordinator::attend(const Book& book, const v1::Vote& vote,
                                    const std::function<bool()>& caller_is_gone) {
  const v1::Attendance& own = vote.step().attendance();
  const auto act = [&](const std::vector<v1::Vote>& votes) {
    if (!vote.step().has_save()) return apply(votes);
    const auto turn = turns_.take(own.job());
    checkpointer_.begin_save(book, votes);
  };
  const auto is_busy = [&] {
    return turns_.is_taken(own.job()) || checkpointer_.is_writing(own.job());
  };
  v1::TablesReply reply;
  reply.set_attend_again(!meetings_.attend(vote, act, {caller_is_gone, is_busy}));
  // Its gradients may have arrived after it left.
  if (reply.attend_again() && meetings_.has_left(own)) leave(own);
  if (vote.step().has_save()) reply.set_save_id(checkpointer_.latest_save_id(own.job()));
  return reply;
}

v1::TableInfo Coordinator::open(const Book& book, const v1::OpenTableRequest& request) {
  const v1::Table table = resolve(book->schema(), request.table());
  const Census census = take_census(placement_, table.job());
  if (const auto existing = census.find(key_of(table)); existing != census.end()) {
    check_attachable(existing->second, request);
    if (!existing->second.info().has_initializer() &&
        request.initializer().kind() != v1::Initializer::ZEROS) {
      v1::ShardCommand command;
      *command.mutable_adopt()->mutable_table() = existing->second.info().table();
      *command.mutable_adopt()->mutable_initializer() = request.initializer();
      placement_.broadcast(command);
    }
    return existing->second.info();
  }
  if (table.dtype().empty() && !request.has_shape()) {
    refuse("there is no {}, and creating one needs a shape or a dtype (this job has: {})",
           label_of(table), list_tables(census));
  }
  return create(book, table, request.initializer());
}

v1::TableInfo Coordinator::create(const Book& book, v1::Table table,
                                  const v1::Initializer& initializer) {
  if (table.dtype().empty()) table.set_dtype(name_of(DType::kFloat32));
  table.set_id(random_hex());
  check_new_table(book->schema(), table);
  check_initializer(initializer, table);
  v1::ShardCommand command;
  *command.mutable_create()->mutable_table() = table;
  *command.mutable_create()->mutable_initializer() = initializer;
  try {
    placement_.broadcast(command, book);
  } catch (const Error&) {
    *command.mutable_drop() = table;
    placement_.tell_those_in_reach(command);
    throw;
  }
  v1::TableInfo info;
  *info.mutable_table() = table;
  return info;
}

v1::TablesReply Coordinator::drop(const Book& book, const v1::Table& named) {
  const Census census = take_census(placement_, named.job());
  const auto existing = census.find(key_of(resolve(book->schema(), named)));
  v1::TablesReply reply;
  if (existing == census.end()) return reply;
  const v1::TableInfo& info = existing->second.info();
  if (!named.id().empty() && named.id() != info.table().id()) return reply;
  v1::ShardCommand command;
  *command.mutable_drop() = info.table();
  placement_.broadcast(command);
  *reply.add_tables() = info;
  return reply;
}

void Coordinator::apply(const std::vector<v1::Vote>& votes) {
  const v1::StepRequest& first = votes[0].step();
  v1::ShardCommand command;
  v1::ShardCommand::Apply& apply = *command.mutable_apply();
  apply.set_world_size(votes.size());
  for (int i = 0; i < first.updates_size(); ++i) {
    v1::ShardCommand::Apply::Update update;
    *update.mutable_table() = first.updates(i).table();
    *update.mutable_rule() = first.updates(i).rule();
    for (const v1::Vote& vote : votes) {
      const v1::StepRequest& step = vote.step();
      if (!step.updates(i).has_gradient()) continue;
      v1::GradientSource& source = *update.add_sources();
      source.set_member(step.attendance().member());
      source.set_sequence(step.sequence());
    }
    if (!update.sources().empty()) *apply.add_updates() = update;
  }
  if (apply.updates().empty()) return;

  const auto turn = turns_.take(first.attendance().job());
  // Fail before any change, so that one dropped table does not cause the others to be lost.
  for (const auto& update : apply.updates()) store_.find_with_state(update.table(), update.rule());
  for (const v1::Vote& vote : votes) check_generations(store_, vote.step());
  if (std::ranges::any_of(votes, &v1::Vote::may_overflow)) {
    v1::ShardCommand rehearsal;
    *rehearsal.mutable_rehearse() = apply;
    placement_.broadcast(rehearsal);
  }
  try {
    placement_.broadcast(command);
  } catch (const Error& error) {
    v1::ShardCommand lose;
    lose.mutable_lose()->set_lost_reason(
        std::format("an update did not reach every server ({})", printable(without_advice(error))));
    for (const auto& update : apply.updates()) {
      *lose.mutable_lose()->add_tables() = update.table();
      lose.mutable_lose()->mutable_tables()->MergeFrom(update.rule().state());
    }
    placement_.tell_those_in_reach(lose);
    store_.find(apply.updates(0).table());  // Throws, with the cause and the last checkpoint.
    throw;
  }
}

void Coordinator::leave(const v1::Attendance& attendance) {
  meetings_.leave(attendance);
  v1::ShardCommand command;
  *command.mutable_discard() = attendance;
  placement_.tell_those_in_reach(command);
}

}  // namespace graphfeed::tables
