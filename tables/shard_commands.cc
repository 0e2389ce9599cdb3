#include "graphfeed/tables/shard_commands.h"

#include <spdlog/spdlog.h>

#include "graphfeed/common/error.h"
#include "graphfeed/common/work_context.h"
#include "graphfeed/tables/checkpoint_folder.h"
#include "graphfeed/tables/checkpoint_shards.h"
#include "graphfeed/tables/initial_rows.h"

namespace graphfeed::tables {
namespace {

// A job has one update in flight, so only other jobs' commands can evict an answer that is still
// needed. Even then, a resent update finds its gradients gone, and is not applied twice.
constexpr size_t kRememberedAnswers = 1024;

const std::string& job_of(const v1::Checkpoint& checkpoint) {
  if (checkpoint.tables().empty()) refuse("the checkpoint has no table");
  return checkpoint.tables(0).table().job();
}

}  // namespace

v1::ShardReply ShardCommands::run(const v1::ShardCommand& command, const Book& book) {
  const WorkScope whoever_asks(nullptr);
  if (command.has_describe() || command.has_survey_job()) return run_once(command, book);

  std::packaged_task<v1::ShardReply()> task([&] { return run_once(command, book); });
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = answers_.try_emplace(command.id(), task.get_future());
  const std::shared_future<v1::ShardReply> answer = entry->second;
  lock.unlock();
  if (is_new) {
    task();
    lock.lock();
    answered_.push_back(command.id());
    for (; answered_.size() > kRememberedAnswers; answered_.pop_front())
      answers_.erase(answered_.front());
    lock.unlock();
  }
  return answer.get();
}

v1::ShardReply ShardCommands::run_once(const v1::ShardCommand& command, const Book& book) {
  using Command = v1::ShardCommand;
  v1::ShardReply reply;
  switch (command.command_case()) {
    case Command::kDescribe:
      reply.set_server_id(identity_.server_id);
      reply.mutable_partitions()->Assign(identity_.primary_partitions.begin(),
                                         identity_.primary_partitions.end());
      break;
    case Command::kSurveyJob:
      store_.survey(command.survey_job(), reply);
      break;
    case Command::kCreate: {
      const Command::Create& create = command.create();
      check_initializer(create.initializer(), create.table());
      const std::shared_ptr<Shard> shard = make_shard(command, book, create.table());
      shard->set_initializer(create.initializer());
      shard->initialize();
      store_.put(create.table(), shard, "");
      break;
    }
    case Command::kAdopt:
      check_initializer(command.adopt().initializer(), command.adopt().table());
      store_.adopt_initializer(command.adopt().table(), command.adopt().initializer());
      break;
    case Command::kDrop:
      store_.drop(command.drop());
      break;
    case Command::kApply:
      store_.apply(command.apply());
      break;
    case Command::kRehearse:
      store_.rehearse(command.rehearse());
      break;
    case Command::kDiscard:
      store_.discard_staged(command.discard());
      break;
    case Command::kLose:
      for (const v1::Table& table : command.lose().tables())
        store_.lose(table, command.lose().lost_reason());
      break;
    case Command::kCopyForCheckpoint:
      copy_for_checkpoint(command.copy_for_checkpoint(), book);
      break;
    case Command::kWriteCheckpoint:
      return write_checkpoint(command.write_checkpoint());
    case Command::kCommitSave:
      commit_save(command.commit_save());
      break;
    case Command::kAbortSave:
      check_paths(command.abort_save());
      if (!command.abort_save().tables().empty()) take_copies(command.abort_save());
      remove_folder(data_folder(command.abort_save()));
      break;
    case Command::kReadCheckpoint:
      read_checkpoint(command, book);
      break;
    case Command::kCommitLoad:
      commit_load(command.commit_load());
      break;
    case Command::kAbortLoad:
      take_loaded(command.abort_load());
      break;
    case Command::COMMAND_NOT_SET:
      refuse("the command is unknown");
  }
  return reply;
}

std::shared_ptr<Shard> ShardCommands::make_shard(const v1::ShardCommand& command, const Book& book,
                                                 const v1::Table& table) const {
  return std::make_shared<Shard>(
      book, table, std::vector(command.partitions().begin(), command.partitions().end()),
      identity_.storage);
}

// Each server checks the paths itself: it has its own roots and symbolic links, and any client can
// send it a command.
void ShardCommands::check_paths(const v1::Checkpoint& checkpoint) const {
  identity_.file_roots.check(checkpoint.folder());
  identity_.file_roots.check(data_folder(checkpoint));
  for (const auto& [name, file] : checkpoint.files())
    identity_.file_roots.check(data_folder(checkpoint) + "/" + name);
}

void ShardCommands::copy_for_checkpoint(const v1::Checkpoint& checkpoint, const Book& book) {
  check_paths(checkpoint);
  if (const std::lock_guard lock(mutex_); copies_.erase(job_of(checkpoint)) > 0)
    spdlog::warn("a save was never finished, as its coordinator was lost");
  make_folders(data_folder(checkpoint));
  Copies copies{checkpoint.id()};
  for (int i = 0; i < checkpoint.tables_size(); ++i) {
    const auto image = take_image(book, checkpoint, i, *store_.find(checkpoint.tables(i).table()),
                                  [&](const ShardImage& own) {
                                    remove_unfinished_saves(checkpoint);
                                    write_image(checkpoint, i, own, copies.written);
                                  });
    if (image) copies.images.emplace(i, *image);
  }
  const std::lock_guard lock(mutex_);
  copies_[job_of(checkpoint)] = std::move(copies);
}

std::optional<ShardCommands::Copies> ShardCommands::take_copies(const v1::Checkpoint& checkpoint) {
  const std::lock_guard lock(mutex_);
  const auto found = copies_.find(job_of(checkpoint));
  if (found == copies_.end() || found->second.checkpoint_id != checkpoint.id()) return std::nullopt;
  return std::move(copies_.extract(found).mapped());
}

v1::ShardReply ShardCommands::write_checkpoint(const v1::Checkpoint& checkpoint) {
  check_paths(checkpoint);
  std::optional<Copies> copies = take_copies(checkpoint);
  if (!copies) fail(ErrorCode::kUnavailable, "a server restarted during the save");
  remove_unfinished_saves(checkpoint);
  while (!copies->images.empty()) {
    const auto next = copies->images.extract(copies->images.begin());
    write_image(checkpoint, next.key(), next.mapped(), copies->written);
  }
  flush_folder(data_folder(checkpoint));
  flush_folder(checkpoint.folder());
  return copies->written;
}

void ShardCommands::commit_save(const v1::Checkpoint& checkpoint) {
  check_paths(checkpoint);
  for (const v1::TableInfo& info : checkpoint.tables())
    store_.note_checkpoint(info.table(), checkpoint.folder());
  remove_replaced_save(checkpoint);
}

void ShardCommands::read_checkpoint(const v1::ShardCommand& command, const Book& book) {
  const v1::Checkpoint& checkpoint = command.read_checkpoint();
  check_paths(checkpoint);
  take_loaded(checkpoint);
  Shards shards(checkpoint.tables_size());
  for (int i = 0; i < checkpoint.tables_size(); ++i) {
    if (checkpoint.tables(i).table().id().empty()) continue;
    shards[i] = make_shard(command, book, checkpoint.tables(i).table());
    load_shard(checkpoint, i, *shards[i]);
    const auto generation = checkpoint.generations().find(checkpoint.tables(i).table().id());
    if (generation != checkpoint.generations().end()) shards[i]->set_generation(generation->second);
  }
  const std::lock_guard lock(mutex_);
  loaded_[job_of(checkpoint)] = std::move(shards);
}

ShardCommands::Shards ShardCommands::take_loaded(const v1::Checkpoint& checkpoint) {
  const std::lock_guard lock(mutex_);
  auto entry = loaded_.extract(job_of(checkpoint));
  return entry ? std::move(entry.mapped()) : Shards();
}

void ShardCommands::commit_load(const v1::Checkpoint& checkpoint) {
  const Shards shards = take_loaded(checkpoint);
  if (std::ssize(shards) != checkpoint.tables_size())
    fail(ErrorCode::kUnavailable, "a server restarted during the load");
  for (int i = 0; i < checkpoint.tables_size(); ++i) {
    if (shards[i]) store_.put(checkpoint.tables(i).table(), shards[i], checkpoint.folder());
  }
}

}  // namespace graphfeed::tables
