#pragma once

#include <string>

#include "graphfeed/partition_book/manifest.h"
#include "graphfeed/proto/table_control.pb.h"
#include "graphfeed/tables/checked_files.h"

// Reads and writes a checkpoint's folder and manifests. See docs/reference/checkpoint-format.md.
namespace graphfeed::tables {

inline constexpr const char* kStateFile = "state.bin";

inline constexpr const char* kPointerFile = "tables.json";

std::string rank_state_file(uint32_t rank);
// `array` is "ids", "rows" or an optimiser, and `table` is a position in the checkpoint's list.
std::string array_file_name(int table, uint32_t part, const std::string& array);

// The subfolder that holds this save's files.
std::string data_folder(const v1::Checkpoint& checkpoint);

// Throws if the path is inside a partition folder, where the partitioner would take it for damage.
// `action` is for the message, such as "save tables".
void refuse_within_partitions(const char* action, const std::string& given);

// Both wait for other jobs' conflicting saves and loads, and block them while the result lives.
// lock_for_saving() creates the folder, and throws if a save there would destroy other files.
[[nodiscard]] UniqueFd lock_for_saving(const std::string& folder);
[[nodiscard]] UniqueFd lock_for_loading(const std::string& folder);

// Writes a file into the data folder, and lists it in `files`.
void save_file(const v1::Checkpoint& checkpoint, const std::string& name,
               std::span<const std::byte> bytes,
               google::protobuf::Map<std::string, v1::CheckpointFile>& files);
// Throws unless the checkpoint lists the file and the file exists on this host.
InputFile open_file(const v1::Checkpoint& checkpoint, const std::string& name);

// Writes the manifests. A final rename makes this save the folder's checkpoint.
void commit_checkpoint(const v1::Checkpoint& checkpoint);
// Call the first before a save is written, and the second after it is committed. The second removes
// one save by ID, so it cannot harm a later save however late it runs.
void remove_unfinished_saves(const v1::Checkpoint& checkpoint);
void remove_replaced_save(const v1::Checkpoint& checkpoint);

// Checks the manifests, but no array.
v1::Checkpoint read_checkpoint(const std::string& folder);
void check_is_of_graph(const v1::Checkpoint& checkpoint, const Manifest& graph);

}  // namespace graphfeed::tables
