#pragma once

#include <string>

#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/proto/table_control.pb.h"
#include "graphfeed/tables/checked_files.h"

// The folder of a checkpoint and its manifests. docs/reference/checkpoint-format.md is their specification.
namespace graphfeed::tables {

inline constexpr const char* kStateFile = "state.bin";

inline constexpr const char* kPointerFile = "tables.json";

std::string rank_state_file(uint32_t rank);
// `array` is "ids", "rows" or an optimiser, and `table` is a position in the checkpoint's list.
std::string array_file_name(int table, uint32_t part, const std::string& array);

// Where all the files of this one save are.
std::string data_folder(const v1::Checkpoint& checkpoint);

// The partitioner would take the path for damage. `action` is such as "save tables".
void refuse_within_partitions(const char* action, const std::string& given);

// Both wait for other jobs' saves and loads, and keep them off for as long as the result lives.
// The first makes the folder, and refuses one where a save would destroy something else.
[[nodiscard]] UniqueFd lock_for_saving(const std::string& folder);
[[nodiscard]] UniqueFd lock_for_loading(const std::string& folder);

// Writes a file into the data folder, and lists it in `files`.
void save_file(const v1::Checkpoint& checkpoint, const std::string& name,
               std::span<const std::byte> bytes,
               google::protobuf::Map<std::string, v1::CheckpointFile>& files);
// Throws unless the checkpoint lists the file and it is here.
InputFile open_file(const v1::Checkpoint& checkpoint, const std::string& name);

// Writes the manifests. The last of its steps, a rename, makes this the folder's checkpoint.
void commit_checkpoint(const v1::Checkpoint& checkpoint);
// The first comes before a save is written, and the second after it is committed. That names what
// it removes, so it harms no later save however late it comes.
void remove_unfinished_saves(const v1::Checkpoint& checkpoint);
void remove_replaced_save(const v1::Checkpoint& checkpoint);

// Checks the manifests, but no array.
v1::Checkpoint read_checkpoint(const std::string& folder);
void check_is_of_graph(const v1::Checkpoint& checkpoint, const Manifest& graph);

}  // namespace graphfeed::tables
