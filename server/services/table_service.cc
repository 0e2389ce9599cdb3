#include "graphfeed/server/services/table_service.h"

#include <atomic>
#include <filesystem>
#include <set>

#include "graphfeed/common/parallel.h"
#include "graphfeed/proto/rpc/table_methods.h"
#include "graphfeed/tables/export.h"

namespace graphfeed {
namespace {

using tables::label_of;

uint64_t row_bytes_of(const v1::Table& table) { return tables::rows_of(table).row_bytes(); }

std::vector<NodeIndex> nodes_of(const Served& call, const v1::Table& table,
                                const std::string& ids) {
  return within(label_of(table), [&] {
    return tables::RowSpace(*call->book(), table).require_all(rpc::unpack<UserId>(ids));
  });
}

uint64_t payload_bytes_of(const v1::StepRequest& request) {
  uint64_t bytes = 0;
  for (const auto& update : request.updates()) {
    if (update.memory().empty())
      bytes += update.ids().size() / sizeof(UserId) * row_bytes_of(update.table());
  }
  return bytes;
}

// Throws unless the gradient is finite. Returns whether it is large enough that a row may overflow.
bool check_magnitude(const v1::StepRequest::Update& update, const tables::HeldRows& gradient,
                     uint64_t world_size) {
  const float safe = tables::safe_magnitude(update.rule(), world_size, gradient.addresses.size());
  std::atomic<bool> may_overflow = false;
  const uint64_t row_bytes = row_bytes_of(update.table());
  const uint64_t width = row_bytes / sizeof(float);
  for_runs_in_parallel(gradient.addresses.size(), row_bytes, [&](uint64_t first, uint64_t end) {
    for (uint64_t i = first; i < end; ++i) {
      if (tables::are_below(safe, gradient.addresses[i], width)) continue;
      may_overflow = true;
      if (tables::are_finite(gradient.addresses[i], width)) continue;
      refuse("{}: the gradient for ID {} is NaN or infinite, so no row was changed",
             label_of(update.table()), rpc::unpack<UserId>(update.ids())[i]);
    }
  });
  return may_overflow;
}

}  // namespace

void TableService::serve() {
  const auto serve_by = [&](auto method, auto member) {
    calls_.serve(method, Caller::kTrainer, std::bind_front(member, this));
  };
  const auto pass_on = [&](auto method, auto field) {
    calls_.serve(method, Caller::kTrainer, [this, field](const auto& request, const Served& call) {
      v1::CoordinatorRequest passed;
      *(passed.*field)() = request;
      call->reply(head(host_->coordinate(call->book(), std::move(passed), call->while_wanted())));
    });
  };
  pass_on(rpc::kOpenTable, &v1::CoordinatorRequest::mutable_open);
  pass_on(rpc::kListTables, &v1::CoordinatorRequest::mutable_list);
  pass_on(rpc::kDropTable, &v1::CoordinatorRequest::mutable_drop);
  pass_on(rpc::kSaveTables, &v1::CoordinatorRequest::mutable_save);
  pass_on(rpc::kFinishSave, &v1::CoordinatorRequest::mutable_finish_save);
  pass_on(rpc::kLoadTables, &v1::CoordinatorRequest::mutable_load);
  serve_by(rpc::kReadTable, &TableService::read);
  serve_by(rpc::kWriteTable, &TableService::write);
  serve_by(rpc::kStep, &TableService::step);
  serve_by(rpc::kAttend, &TableService::attend);
  serve_by(rpc::kExportTable, &TableService::export_to_file);
}

std::string TableService::head(v1::TablesReply reply) const {
  reply.set_memory_socket(lent_.socket_name());
  return serialize(reply);
}

tables::HeldRows TableService::rows_from(const std::string& memory,
                                         const std::shared_ptr<rpc::RowReader>& payload,
                                         uint64_t count, uint64_t row_bytes) const {
  if (memory.empty()) return tables::receive_rows(payload, count, row_bytes);
  const Mapping lent = lent_.find(memory, count * row_bytes);
  tables::HeldRows rows{std::vector<const std::byte*>(count), lent.owner()};
  for (uint64_t i = 0; i < count; ++i) rows.addresses[i] = lent.data() + i * row_bytes;
  return rows;
}

void TableService::read(const v1::TableRowsRequest& request, const Served& call) {
  const std::vector<NodeIndex> nodes = nodes_of(call, request.table(), request.ids());
  const uint64_t row_bytes = row_bytes_of(request.table());
  std::set<uint64_t> generations;
  const auto fill = [&](uint64_t first, uint64_t count, std::byte* out) {
    const std::set<uint64_t> found =
        host_
            ->router(call->book(), request.table(), std::span(nodes).subspan(first, count),
                     call->while_wanted())
            .read(out, call->while_wanted());
    if (first == 0) generations = found;
    // The head, which lists the generations, has already been sent.
    if (!std::ranges::includes(generations, found)) {
      fail(ErrorCode::kTableLost, "{} was loaded from a checkpoint during the read; read it again",
           label_of(request.table()));
    }
  };
  const auto make_head = [&] {
    v1::TablesReply reply;
    reply.mutable_generations()->Assign(generations.begin(), generations.end());
    return head(reply);
  };
  if (request.memory().empty())
    return call->reply_in_pieces(nodes.size(), row_bytes, make_head, fill);
  fill(0, nodes.size(), lent_.find(request.memory(), nodes.size() * row_bytes).data());
  call->reply(make_head());
}

void TableService::write(const v1::TableRowsRequest& request, const Served& call) {
  const std::vector<NodeIndex> nodes = nodes_of(call, request.table(), request.ids());
  const uint64_t row_bytes = row_bytes_of(request.table());
  const auto payload =
      tables::receive_payload(*call, request.memory().empty() ? nodes.size() * row_bytes : 0);
  host_->router(call->book(), request.table(), nodes, call->while_wanted())
      .write(rows_from(request.memory(), payload, nodes.size(), row_bytes), call->while_wanted());
  call->reply(head());
}

bool TableService::stage(const v1::StepRequest& request,
                         const std::shared_ptr<rpc::RowReader>& payload, const Served& call) {
  std::vector<std::vector<NodeIndex>> nodes;
  std::set<tables::TableKey> seen;
  for (const auto& update : request.updates()) {
    if (!seen.insert(tables::key_of(update.table())).second)
      refuse("{} is in the update twice", label_of(update.table()));
    within(label_of(update.table()), [&] { rpc::check_rule(update.rule()); });
    const uint64_t count = nodes.emplace_back(nodes_of(call, update.table(), update.ids())).size();
    if (count > 0 && !update.has_gradient()) refuse("an update has IDs and no gradient");
  }

  v1::GradientSource source;
  source.set_member(request.attendance().member());
  source.set_sequence(request.sequence());
  source.set_presence(request.attendance().presence());
  bool may_overflow = false;
  for (int i = 0; i < request.updates_size(); ++i) {
    const auto& update = request.updates(i);
    if (!update.has_gradient()) continue;
    const tables::HeldRows gradient =
        rows_from(update.memory(), payload, nodes[i].size(), row_bytes_of(update.table()));
    may_overflow |= check_magnitude(update, gradient, request.attendance().world_size());
    host_->router(call->book(), update.table(), nodes[i], call->while_wanted())
        .stage(update.rule(), source, gradient, call->while_wanted());
  }
  return may_overflow;
}

void TableService::step(const v1::StepRequest& request, const Served& call) {
  rpc::check_attendance(request);
  if (request.has_save() && !request.updates().empty()) refuse("a step either updates or saves");
  // A truncated payload fails only this call and not the other ranks', since the trainer resends
  // it.
  const auto payload = tables::receive_payload(*call, payload_bytes_of(request));
  v1::CoordinatorRequest passed;
  v1::Vote& vote = *passed.mutable_vote();
  try {
    vote.set_may_overflow(stage(request, payload, call));
  } catch (const std::exception& exception) {
    call->check();
    // The rank still votes, so that all ranks get the error and stay in sync.
    *vote.mutable_refusal() = to_message(as_error(exception));
  }
  *vote.mutable_step() = request;
  for (auto& update : *vote.mutable_step()->mutable_updates()) update.clear_ids();
  call->reply(head(host_->coordinate(request.has_save() ? call->book() : nullptr, std::move(passed),
                                     call->while_wanted())));
}

void TableService::attend(const v1::Attendance& attendance, const Served& call) {
  const auto leave = [this, attendance] {
    const std::lock_guard lock(mutex_);
    Attending& open = attending_[attendance.member()];
    if (--open.calls > 0) return;
    v1::CoordinatorRequest passed;
    (*passed.mutable_leave() = attendance).set_presence(open.latest_presence);
    attending_.erase(attendance.member());
    // If this message is lost, the other ranks time out instead.
    calls_.offload(nullptr,
                   [this, passed] { host_->coordinate(nullptr, passed, never_interrupt); });
  };
  std::unique_lock lock(mutex_);
  Attending& open = attending_[attendance.member()];
  open = {open.calls + 1, std::max(open.latest_presence, attendance.presence())};
  lock.unlock();
  call->hold(head(), leave);
}

void TableService::drop_all(const std::shared_ptr<rpc::Responder>& responder) {
  calls_.offload(responder, [this, responder] {
    host_->drop_all();
    responder->reply({});
  });
}

void TableService::export_to_file(const v1::ExportTableRequest& request, const Served& call) {
  // The file replaces any symbolic link of its name, so the link's folder must be allowed too.
  const tables::FileRoots& roots = host_->commands().identity().file_roots;
  roots.check(request.path());
  roots.check(std::filesystem::path(request.path()).parent_path());
  tables::export_table(*call->book(), request.table(), request.path(),
                       [&](std::span<const NodeIndex> nodes, std::byte* out) {
                         call->check();
                         host_->router(call->book(), request.table(), nodes, call->while_wanted())
                             .read(out, call->while_wanted());
                       });
  call->reply(head());
}

}  // namespace graphfeed
