#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graphfeed/common/schema.h"

// The options and results of tables, embeddings, optimisers and checkpoints. See
// docs/guides/tables.md. An empty node type stands for the graph's only one.
namespace graphfeed {

// Describes a table to attach to or create. If neither a shape nor a dtype is given, the table must
// already exist.
struct TableOptions {
  std::optional<std::vector<int64_t>> shape;  // The shape of one row.
  std::optional<DType> dtype;
  std::string type;
  // For a table of edges, in place of `type`. An empty name stands for the only relation.
  std::optional<RelationName> relation;
};

// How an embedding's rows are initialised.
enum class Init { kZeros, kNormal, kUniform };

struct EmbeddingOptions {
  std::string type;
  Init init = Init::kNormal;
  double scale = 1;
  // The random seed of the initial rows. It defaults to the type's position in the schema, so that
  // types with the same IDs get different rows.
  std::optional<uint64_t> seed;
  std::optional<RelationName> relation;  // For an embedding of edges, in place of `type`.
};

struct TableInfo {
  std::string name;
  std::string type;
  DType dtype = DType::kFloat32;
  std::vector<int64_t> row_shape;
  std::map<std::string, uint64_t> steps;  // The number of updates made, by optimiser.
  std::string last_checkpoint;
  std::string lost_reason;               // Why the table's rows were lost. Empty if they were not.
  std::optional<RelationName> relation;  // For a table of edges, whose `type` is empty.
};

struct SaveResult {
  // True if the hosts do not share the folder, so that each holds only its part of the checkpoint.
  bool split_over_hosts = false;
};

// What a load does about nodes or edges that were appended after the save: throw, or give them
// initial rows.
enum class MissingRows { kError, kInit };

struct Checkpoint {
  std::vector<TableInfo> tables;
  std::string state;  // The bytes that were saved with the tables.
};

// The bytes that a job saves with its tables.
struct JobState {
  std::string shared;  // State that all ranks have in common. Only rank 0's copy is saved.
  std::string own;     // State that is saved separately for each rank.
};

struct ResumedJob {
  JobState state;
  // How many ranks the job had when it was saved, or 0 if save_tables wrote the checkpoint. A rank
  // that the saved job did not have gets rank 0's `own` state.
  int64_t saved_ranks = 0;
};

// For the calls that every rank makes together: an update, a barrier, or a job's save or resume.
struct RankOptions {
  // From RANK and WORLD_SIZE by default, as torchrun sets them.
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  // How long to wait for the other ranks. The default allows for one of them running an evaluation.
  std::chrono::milliseconds timeout = std::chrono::minutes(5);
};

// The defaults are PyTorch's.
struct SgdOptions {
  double lr = 1e-3;
};

struct AdagradOptions {
  double lr = 1e-2;
  double lr_decay = 0;
  double initial_accumulator_value = 0;
  double eps = 1e-10;
};

struct AdamOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
};

// RowAdagradOptions and RowAdamOptions follow DistDGL's optimisers, and keep their state in tables.
struct RowAdagradOptions {
  double lr = 1e-2;
  double eps = 1e-10;
  // Store the root of each sum of squares in its place, as DistDGL does on a CPU.
  bool keep_root = false;
};

struct RowAdamOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
};

// An optimiser and its options.
using UpdateRule =
    std::variant<SgdOptions, AdagradOptions, AdamOptions, RowAdagradOptions, RowAdamOptions>;

}  // namespace graphfeed
