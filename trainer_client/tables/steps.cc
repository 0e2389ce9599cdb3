#include "graphfeed/trainer_client/tables/steps.h"

#include <algorithm>

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/table_methods.h"
#include "graphfeed/proto/step_terms.h"
#include "graphfeed/trainer_client/job_environment.h"
#include "graphfeed/trainer_client/tables/table_calls.h"

namespace graphfeed::client {
namespace {

using Collected = std::shared_ptr<Gradients::Collected>;

v1::UpdateRule to_message(const UpdateRule& rule) {
  v1::UpdateRule message;
  message.set_lr(std::visit([](const auto& options) { return options.lr; }, rule));
  const auto set_adam = [](const auto& options, v1::UpdateRule::Adam& adam) {
    adam.set_beta1(options.beta1);
    adam.set_beta2(options.beta2);
    adam.set_eps(options.eps);
  };
  if (const auto* adam = std::get_if<AdamOptions>(&rule)) {
    set_adam(*adam, *message.mutable_adam());
  } else if (const auto* row_adam = std::get_if<RowAdamOptions>(&rule)) {
    set_adam(*row_adam, *message.mutable_row_adam());
  } else if (const auto* row_adagrad = std::get_if<RowAdagradOptions>(&rule)) {
    message.mutable_row_adagrad()->set_eps(row_adagrad->eps);
    message.mutable_row_adagrad()->set_keep_root(row_adagrad->keep_root);
  } else if (const auto* adagrad = std::get_if<AdagradOptions>(&rule)) {
    message.mutable_adagrad()->set_lr_decay(adagrad->lr_decay);
    message.mutable_adagrad()->set_initial_accumulator_value(adagrad->initial_accumulator_value);
    message.mutable_adagrad()->set_eps(adagrad->eps);
  } else {
    message.mutable_sgd();
  }
  return message;
}

}  // namespace

// This process, as one rank of its job.
class Member {
 public:
  Member(const Connection::Session& session, RankInJob place) {
    attendance_.set_job(session.job);
    attendance_.set_member(random_hex());
    attendance_.set_rank(place.rank);
    attendance_.set_world_size(place.world_size);
  }

  static std::shared_ptr<Member> of(Connection::Session& session, const RankOptions& options) {
    const RankInJob place = rank_in_job(options.rank, options.world_size);
    const std::lock_guard lock(session.mutex);
    std::shared_ptr<Member>& member = session.members[{place.rank, place.world_size}];
    if (!member) member = std::make_shared<Member>(session, place);
    return member;
  }

  // Makes an update, a save or a barrier with the other ranks. `request` comes with the barrier's
  // label or the save filled in.
  v1::TablesReply meet(Connection::Session& session, const std::vector<Update>& updates,
                       v1::StepRequest request, std::chrono::milliseconds timeout,
                       const InterruptCheck& check) {
    std::unique_lock lock(mutex_, std::defer_lock);
    while (!lock.try_lock_for(kInterruptPeriod)) check();

    Call call;
    for (const auto& [gradients, rule, state] : updates) {
      const Collected& collected = call.emplace_back(gradients, gradients->seal()).second;
      v1::StepRequest::Update& update = *request.add_updates();
      *update.mutable_table() = gradients->table().message();
      *update.mutable_rule() = to_message(rule);
      for (const Table& table : state) *update.mutable_rule()->add_state() = table.message();
      update.set_has_gradient(collected != nullptr);
      if (!collected) continue;
      update.set_ids(rpc::pack<int64_t>(collected->ids));
      update.mutable_generations()->Assign(collected->generations.begin(),
                                           collected->generations.end());
    }
    begin(call);
    request.set_sequence(sequence_);
    request.set_attempt(++attempt_);
    request.set_timeout_ms(std::max<int64_t>(timeout.count(), 0));
    v1::TablesReply reply;
    try {
      session.server->persist(
          [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
            while ((reply = send(session, channel, request, call, waiting)).attend_again())
              presence_.reset();
          },
          check);
    } catch (const Error& error) {
      // A retried save carries a new state, so the servers must not take it for the same call.
      if (error.code() == ErrorCode::kInvalidArgument || error.code() == ErrorCode::kTableLost ||
          request.has_save())
        end(call);
      throw;
    }
    end(call);
    return reply;
  }

 private:
  // The gradients that a call sends. Empty for a barrier.
  using Call = std::vector<std::pair<std::shared_ptr<Gradients>, Collected>>;
  // A Call with table IDs in place of the tables, so that it does not keep the connection alive.
  using Identity = std::vector<std::pair<std::string, Collected>>;

  // Numbers the call. A retry of the last failed call keeps its number, by which the servers
  // recognise it if the first attempt got through.
  void begin(const Call& call) {
    Identity identity;
    for (const auto& [gradients, collected] : call)
      identity.emplace_back(gradients->table().message().id(), collected);
    if (unfinished_ == identity) return;
    const bool was_tried = std::ranges::any_of(
        call, [](const auto& update) { return update.second && update.second->tried; });
    if (was_tried) {
      refuse(
          "these gradients are of a step that failed, and other calls have come since, so it is "
          "not known whether they were applied; call zero_grad()");
    }
    for (const auto& [gradients, collected] : call) {
      if (collected) collected->tried = true;
    }
    unfinished_ = identity;
    ++sequence_;
  }

  void end(const Call& call) {
    for (const auto& [gradients, collected] : call) gradients->release(collected);
    unfinished_.reset();
  }

  v1::TablesReply send(Connection::Session& session, const rpc::Channel& channel,
                       v1::StepRequest& request, const Call& call, const InterruptCheck& check) {
    attendance_.set_partitioning_id(session.tables_version());
    if (!presence_ || presence_->ended()) {
      attendance_.set_presence(attendance_.presence() + 1);
      presence_.emplace(channel, rpc::kAttend, attendance_);
    }
    *request.mutable_attendance() = attendance_;

    std::vector<std::span<const std::byte>> payload;
    const auto buffers = std::make_shared<std::vector<std::shared_ptr<RowBuffer>>>();
    for (int i = 0; i < request.updates_size(); ++i) {
      const auto& [gradients, collected] = call[i];
      if (!collected) continue;
      buffers->emplace_back(collected->rows)->hand_over();
      request.mutable_updates(i)->set_memory(collected->rows->lent_as());
      if (!request.updates(i).memory().empty()) continue;
      payload.emplace_back(collected->rows->bytes().first(collected->ids.size() *
                                                          gradients->table().schema().row_bytes()));
    }
    rpc::CallOptions options;
    if (!payload.empty()) options.upload = rpc::payload_of(std::move(payload), buffers);
    v1::TablesReply reply =
        call_once(session, channel, rpc::kStep, request, std::move(options), check);
    for (const auto& buffer : *buffers) buffer->take_back();
    return reply;
  }

  v1::Attendance attendance_;
  std::timed_mutex mutex_;
  uint64_t sequence_ = 0;
  uint64_t attempt_ = 0;
  std::optional<Identity> unfinished_;
  std::optional<rpc::Call> presence_;
};

std::vector<Table> open_state(const Table& trained, const UpdateRule& rule,
                              const InterruptCheck& check) {
  std::vector<Table> tables;
  for (const v1::Table& wanted : rpc::state_tables(trained.message(), to_message(rule))) {
    const std::vector<int64_t> shape(wanted.row_shape().begin(), wanted.row_shape().end());
    tables.emplace_back(trained.connection(), wanted.name(),
                        TableOptions{shape, DType::kFloat32, trained.type(), trained.relation()},
                        check);
  }
  return tables;
}

void check_options(const UpdateRule& rule, const RankOptions& options) {
  rpc::check_rule(to_message(rule));
  const RankInJob place = rank_in_job(options.rank, options.world_size);
  v1::StepRequest request;
  request.mutable_attendance()->set_rank(place.rank);
  request.mutable_attendance()->set_world_size(place.world_size);
  request.set_timeout_ms(std::max<int64_t>(options.timeout.count(), 0));
  rpc::check_attendance(request);
}

void step(const std::vector<Update>& updates, const RankOptions& options,
          const InterruptCheck& check) {
  if (updates.empty()) refuse("an optimizer needs an embedding");
  const std::shared_ptr<Connection> connection = updates[0].gradients->table().connection();
  for (const Update& update : updates) {
    if (update.gradients->table().connection()->link() != connection->link())
      refuse("an optimizer's embeddings must come from one Graph");
  }
  const auto session = connection->session();
  Member::of(*session, options)->meet(*session, updates, {}, options.timeout, check);
}

void barrier(const Connection& connection, const RankOptions& options, const std::string& label,
             const InterruptCheck& check) {
  const auto session = connection.session();
  v1::StepRequest request;
  request.set_label(label);
  Member::of(*session, options)->meet(*session, {}, std::move(request), options.timeout, check);
}

std::string meet_to_save(const Connection& connection, const RankOptions& options,
                         const std::string& folder, const JobState& state,
                         const InterruptCheck& check) {
  const auto session = connection.session();
  v1::StepRequest request;
  v1::StepRequest::Save& save = *request.mutable_save();
  save.set_folder(folder);
  if (rank_in_job(options.rank, options.world_size).rank == 0) save.set_state(state.shared);
  save.set_rank_state(state.own);
  within("the state", [&] { check_request_size(request.ByteSizeLong()); });
  return Member::of(*session, options)
      ->meet(*session, {}, std::move(request), options.timeout, check)
      .save_id();
}

}  // namespace graphfeed::client
