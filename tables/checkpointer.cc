#include "graphfeed/tables/checkpointer.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "graphfeed/common/escaping.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/tables/checkpoint_folder.h"

namespace graphfeed::tables {
namespace {

namespace fs = std::filesystem;

constexpr size_t kRememberedSaves = 64;  // For each job.

bool is_chosen(const v1::CheckpointRequest& request, const v1::Table& table) {
  return request.names().empty() || std::ranges::count(request.names(), table.name()) > 0;
}

void check_names(const v1::CheckpointRequest& request, const std::vector<v1::Table>& tables,
                 const std::string& owner, bool may_have_none) {
  std::vector<std::string> labels;
  labels.reserve(tables.size());
  for (const v1::Table& table : tables) labels.push_back(label_of(table));
  for (const std::string& name : request.names()) {
    if (std::ranges::count(tables, name, &v1::Table::name) == 0)
      refuse("{} has no table {} (it has: {})", owner, quote(name), join(labels));
  }
  if (tables.empty() && !may_have_none) refuse("{} has no table", owner);
}

// Equal for two requests only if they ask for the same thing, ignoring the callers' states.
std::string fingerprint(const char* verb, const Book& book, const v1::Checkpoint& checkpoint) {
  std::string text = std::format("{} {} {}", verb, book->manifest().graph_id, checkpoint.folder());
  for (const v1::TableInfo& info : checkpoint.tables()) text += " " + info.table().id();
  return text;
}

v1::TablesReply reply_for(const v1::Checkpoint& checkpoint) {
  v1::TablesReply reply;
  for (const v1::TableInfo& info : checkpoint.tables()) {
    if (!info.table().id().empty())
      (*reply.add_tables() = info).set_last_checkpoint(checkpoint.folder());
  }
  return reply;
}

// Empty if the folder has no readable checkpoint.
v1::Checkpoint checkpoint_in(const std::string& folder) {
  try {
    return read_checkpoint(folder);
  } catch (const Error&) {
    return {};
  }
}

void check_none_is_left_out(const v1::CheckpointRequest& request, const Census& census,
                            const v1::Checkpoint& replaced) {
  for (const v1::TableInfo& info : replaced.tables()) {
    v1::Table table = info.table();
    table.set_job(request.job());
    if (is_chosen(request, table) || !census.contains(key_of(table))) continue;
    refuse(
        "the checkpoint {} has {}, which this save would remove; name it too, or use another "
        "folder",
        quote(replaced.folder()), label_of(table));
  }
}

// Gives each loaded table a new generation. Ranks load the same checkpoint at different times, and
// the last must not invalidate the first's gradients, so a repeated load keeps its generation.
// Generations are random, since a restart would reset a counter.
void choose_generations(const Census& census, v1::Checkpoint& checkpoint) {
  std::random_device entropy;
  for (const v1::TableInfo& info : checkpoint.tables()) {
    if (info.table().id().empty()) continue;
    const auto held = census.find(key_of(info.table()));
    const bool repeats = held != census.end() && held->second.is_as_loaded() &&
                         held->second.checkpoint_id() == checkpoint.id();
    (*checkpoint.mutable_generations())[info.table().id()] =
        repeats ? held->second.generation() : std::uniform_int_distribution<uint64_t>(1)(entropy);
  }
}

// Gives an ID to each table to be loaded. An existing table keeps its ID, so handles stay valid.
void choose_tables(const v1::CheckpointRequest& request, const Census& census,
                   v1::Checkpoint& checkpoint) {
  const std::string label = "the checkpoint " + quote(checkpoint.folder());
  std::vector<v1::Table> tables;
  for (v1::TableInfo& info : *checkpoint.mutable_tables()) {
    v1::Table& table = *info.mutable_table();
    table.set_job(request.job());
    if (!is_chosen(request, tables.emplace_back(table))) continue;
    const auto held = census.find(key_of(table));
    table.set_id(held == census.end() ? random_hex() : held->second.info().table().id());
    if (held != census.end() && !have_same_rows(table, held->second.info().table())) {
      refuse("{} has {} here, and {} in {}", label_of(table),
             describe_rows(held->second.info().table()), describe_rows(table), label);
    }
    if (held != census.end() && !info.has_initializer() && held->second.info().has_initializer())
      *info.mutable_initializer() = held->second.info().initializer();
  }
  check_names(request, tables, label, request.has_rank());
}

// A job that resumes must not have trained tables that the checkpoint lacks, since it has to be as
// it was at the save, or untrained if there was none.
void check_rest_is_untrained(const Census& census, const v1::Checkpoint& checkpoint) {
  for (const auto& [key, state] : census) {
    const auto is_this = [&](const v1::TableInfo& info) { return key_of(info.table()) == key; };
    if (std::ranges::any_of(checkpoint.tables(), is_this)) continue;
    check_not_lost(state.info());
    if (state.info().steps().empty()) continue;
    refuse(
        "{} has been trained by an earlier run of this job, and {} has no checkpoint of it; drop "
        "the table, or give connect() another job",
        label_of(state.info().table()), quote(checkpoint.folder()));
  }
}

bool is_whole_here(const v1::Checkpoint& checkpoint) {
  const std::string data = data_folder(checkpoint);
  return std::ranges::all_of(checkpoint.files(), [&](const auto& file) {
    return is_url(data) || is_there(data + "/" + file.first);
  });
}

}  // namespace

bool Checkpointer::is_repeat(const v1::CheckpointRequest& request, const std::string& what,
                             const v1::Checkpoint& checkpoint, const Census& census) {
  const bool unchanged = std::ranges::all_of(checkpoint.tables(), [&](const v1::TableInfo& info) {
    const auto held = census.find(key_of(info.table()));
    return info.table().id().empty() ||
           (held != census.end() && held->second.checkpoint_id() == checkpoint.id());
  });
  const std::lock_guard lock(mutex_);
  Latest& latest = latest_[request.job()];
  if (!unchanged || latest.what != what || latest.checkpoint_id != checkpoint.id()) return false;
  // A rank without a state must not undo the save of one that had it.
  const bool same_state =
      request.state().empty() || checksum_of(request.state()) == latest.state_checksum;
  // If the same caller asks again, repeat the work: it may have doubts about the files.
  return same_state && latest.callers.insert(request.caller()).second;
}

void Checkpointer::remember(const v1::CheckpointRequest& request, const std::string& what,
                            const v1::Checkpoint& checkpoint) {
  const std::lock_guard lock(mutex_);
  latest_[request.job()] = {
      what, checkpoint.id(), checksum_of(request.state()), {request.caller()}};
}

std::string Checkpointer::folder_of(const v1::CheckpointRequest& request) const {
  const fs::path folder(request.folder());
  if ((!folder.is_absolute() && !is_url(request.folder())) ||
      request.folder().find('\0') != std::string::npos)
    refuse("the checkpoint is {} (valid: an absolute path or a URL)", quote(request.folder()));
  roots_.check(folder);
  roots_.check(folder / kPointerFile);
  return folder.has_filename() ? folder : folder.parent_path();
}

std::optional<Checkpointer::Save> Checkpointer::find_save(const std::string& job,
                                                          const std::string& id, bool hears) {
  const std::lock_guard lock(mutex_);
  const auto saves = saves_.find(job);
  if (saves == saves_.end()) return std::nullopt;
  const auto found = id.empty() ? saves->second.begin()
                                : std::ranges::find(saves->second, id, &Save::checkpoint_id);
  if (found == saves->second.end()) return std::nullopt;
  Save save = *found;
  found->is_unheard &= !hears;
  return save;
}

std::string Checkpointer::latest_save_id(const std::string& job) {
  const auto latest = find_save(job, "", false);
  return latest ? latest->checkpoint_id : "";
}

bool Checkpointer::is_writing(const std::string& job) {
  const auto latest = find_save(job, "", false);
  return latest && latest->outcome.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

Checkpointer::Outcome Checkpointer::begin_save(const Book& book,
                                               const v1::CheckpointRequest& request) {
  States states;
  if (!request.state().empty()) states[kStateFile] = request.state();
  return start(book, request, std::move(states), false);
}

void Checkpointer::begin_save(const Book& book, const std::vector<v1::Vote>& votes) {
  const v1::StepRequest& first = votes.front().step();
  v1::CheckpointRequest request;
  request.set_job(first.attendance().job());
  request.set_folder(first.save().folder());
  States states{{kStateFile, first.save().state()}};
  for (uint32_t rank = 0; rank < votes.size(); ++rank)
    states[rank_state_file(rank)] = votes[rank].step().save().rank_state();
  start(book, request, std::move(states), true);
}

Checkpointer::Outcome Checkpointer::start(const Book& book, const v1::CheckpointRequest& request,
                                          States states, bool is_of_ranks) {
  if (const auto before = find_save(request.job(), "", true)) {
    before->outcome.wait();
    if (before->is_unheard)
      within("the save before this one failed", [&] { before->outcome.get(); });
  }
  v1::Checkpoint checkpoint;
  checkpoint.set_folder(folder_of(request));
  checkpoint.set_graph_id(book->manifest().graph_id);
  checkpoint.set_partitioning_id(partitioning_in(book->manifest().partitioning_id));
  checkpoint.set_partitions(book->manifest().partition_count);
  const Census census = take_census(placement_, request.job());
  std::vector<v1::Table> tables;
  for (const auto& [key, state] : census) {
    if (!is_chosen(request, tables.emplace_back(state.info().table()))) continue;
    check_not_lost(state.info());
    *checkpoint.add_tables() = state.info();
  }
  check_names(request, tables, "this job", is_of_ranks);

  UniqueFd folder_lock = lock_for_saving(checkpoint.folder());
  const std::string what = fingerprint("save", book, checkpoint);
  const v1::Checkpoint replaced = checkpoint_in(checkpoint.folder());
  check_none_is_left_out(request, census, replaced);
  checkpoint.set_id(replaced.id());
  if (!is_of_ranks && is_repeat(request, what, checkpoint, census))
    return std::async(std::launch::deferred, reply_for, checkpoint);
  checkpoint.set_replaces(replaced.id());
  checkpoint.set_id(random_hex());
  v1::ShardCommand command;
  *command.mutable_copy_for_checkpoint() = checkpoint;
  if (!tables.empty()) abort_on_failure(checkpoint, [&] { placement_.broadcast(command, book); });

  // Everything is passed by value, so that it is freed as soon as the thread is done.
  // NOLINTBEGIN(performance-unnecessary-value-param)
  const auto finish = [this, what](Book own_book, v1::CheckpointRequest asked, v1::Checkpoint own,
                                   States own_states, UniqueFd) {
    write(own_book, own, own_states);
    remember(asked, what, own);
    v1::TablesReply reply = reply_for(own);
    reply.set_split_over_hosts(!is_whole_here(own));
    return reply;
  };
  // NOLINTEND(performance-unnecessary-value-param)
  Outcome outcome = std::async(std::launch::async, finish, book, request, checkpoint,
                               std::move(states), std::move(folder_lock));
  const std::lock_guard lock(mutex_);
  std::deque<Save>& saves = saves_[request.job()];
  saves.push_front({checkpoint.id(), outcome, is_of_ranks});
  if (saves.size() > kRememberedSaves) saves.pop_back();
  return outcome;
}

void Checkpointer::abort_on_failure(const v1::Checkpoint& checkpoint,
                                    const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& exception) {
    spdlog::warn("the save to {} has failed: {}", quote(checkpoint.folder()),
                 printable(exception.what()));
    v1::ShardCommand command;
    *command.mutable_abort_save() = checkpoint;
    placement_.tell_those_in_reach(command);
    throw;
  }
}

void Checkpointer::write(const Book& book, v1::Checkpoint& checkpoint, const States& states) {
  const v1::Checkpoint without_files = checkpoint;
  v1::ShardCommand command;
  abort_on_failure(without_files, [&] {
    *command.mutable_write_checkpoint() = without_files;
    if (checkpoint.tables().empty()) {
      remove_unfinished_saves(checkpoint);
      make_folders(data_folder(checkpoint));
    } else {
      for (const v1::ShardReply& reply : placement_.broadcast(command, book))
        checkpoint.mutable_files()->insert(reply.files().begin(), reply.files().end());
    }
    for (const auto& [name, state] : states)
      save_file(checkpoint, name, std::as_bytes(std::span(state)), *checkpoint.mutable_files());
    commit_checkpoint(checkpoint);
  });
  // The save is committed, whatever fails below. The old save stays until the commit is on disk.
  flush_folder(checkpoint.folder());
  *command.mutable_commit_save() = without_files;
  placement_.tell_those_in_reach(command);
}

v1::TablesReply Checkpointer::finish_save(const v1::CheckpointRequest& request) {
  if (request.save_id().empty()) refuse("the request names no save");
  if (const auto save = find_save(request.job(), request.save_id(), true))
    return save->outcome.get();
  const v1::Checkpoint found = checkpoint_in(folder_of(request));
  if (found.id() == request.save_id()) return {};
  if (latest_save_id(request.job()).empty()) {
    fail(ErrorCode::kUnavailable, "a server restarted during the save, so {} is as it was before",
         quote(request.folder()));
  }
  fail(ErrorCode::kUnavailable,
       "{} does not hold this save, which was lost in a server's restart or has been replaced",
       quote(request.folder()));
}

void Checkpointer::read_states(const v1::CheckpointRequest& request,
                               const v1::Checkpoint& checkpoint, v1::TablesReply& reply) const {
  const auto read = [&](const std::string& name) {
    roots_.check(data_folder(checkpoint) + "/" + name);
    return open_file(checkpoint, name).read_all();
  };
  if (checkpoint.files().contains(kStateFile)) reply.set_state(read(kStateFile));
  if (!request.has_rank()) return;
  uint32_t ranks = 0;
  while (checkpoint.files().contains(rank_state_file(ranks))) ++ranks;
  reply.set_save_id(checkpoint.id());
  reply.set_saved_ranks(ranks);
  if (ranks > 0)
    reply.set_rank_state(read(rank_state_file(request.rank() < ranks ? request.rank() : 0)));
}

v1::TablesReply Checkpointer::load(const Book& book, const v1::CheckpointRequest& request) {
  // A job that resumes ignores a failed save of its earlier run.
  if (const auto before = find_save(request.job(), "", request.has_rank())) before->outcome.wait();
  v1::Checkpoint checkpoint;
  checkpoint.set_folder(folder_of(request));
  const std::string pointer = checkpoint.folder() + "/" + kPointerFile;
  if (request.has_rank() && !is_there(pointer)) {
    // A folder that can never be saved to should be refused before hours of training.
    const UniqueFd tried = lock_for_saving(checkpoint.folder());
    // An earlier run may have held the lock for its first save.
    if (!is_there(pointer)) {
      check_rest_is_untrained(take_census(placement_, request.job()), checkpoint);
      return {};
    }
  }
  const UniqueFd lock = lock_for_loading(checkpoint.folder());
  checkpoint = read_checkpoint(checkpoint.folder());
  const Census census = take_census(placement_, request.job());
  check_is_of_graph(checkpoint, book->manifest());
  checkpoint.set_init_missing(request.init_missing());
  choose_tables(request, census, checkpoint);
  v1::TablesReply reply = reply_for(checkpoint);
  read_states(request, checkpoint, reply);
  if (request.has_rank()) check_rest_is_untrained(census, checkpoint);

  const std::string what = fingerprint("load", book, checkpoint);
  if (checkpoint.tables().empty() || is_repeat(request, what, checkpoint, census)) return reply;
  choose_generations(census, checkpoint);
  replace_tables(book, checkpoint);
  remember(request, what, checkpoint);
  return reply;
}

void Checkpointer::replace_tables(const Book& book, const v1::Checkpoint& checkpoint) {
  v1::ShardCommand command;
  try {
    *command.mutable_read_checkpoint() = checkpoint;
    placement_.broadcast(command, book);
  } catch (const Error&) {
    *command.mutable_abort_load() = checkpoint;
    placement_.tell_those_in_reach(command);
    throw;
  }
  try {
    *command.mutable_commit_load() = checkpoint;
    placement_.broadcast(command);
  } catch (const Error&) {
    command.mutable_lose()->set_lost_reason("a load did not reach every server");
    for (const v1::TableInfo& info : checkpoint.tables())
      *command.mutable_lose()->add_tables() = info.table();
    placement_.tell_those_in_reach(command);
    throw;
  }
}

}  // namespace graphfeed::tables
