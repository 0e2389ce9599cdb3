#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graphfeed/common/schema.h"

// docs/guides/tables.md says what each option means. An empty type stands for the graph's only one.
namespace graphfeed {

// With neither a shape nor a dtype, the table must exist.
struct TableOptions {
  std::optional<std::vector<int64_t>> shape;  // Of one row.
  std::optional<DType> dtype;
  std::string type;
  // For a table of edges, in place of `type`. An empty name stands for the only relation.
  std::optional<RelationName> relation;
};

enum class Init { kZeros, kNormal, kUniform };

struct EmbeddingOptions {
  std::string type;
  Init init = Init::kNormal;
  double scale = 1;
  // By default the type's position in the schema, as types often have the same IDs.
  std::optional<uint64_t> seed;
  std::optional<RelationName> relation;  // As for a table.
};

struct TableInfo {
  std::string name;
  std::string type;
  DType dtype = DType::kFloat32;
  std::vector<int64_t> row_shape;
  std::map<std::string, uint64_t> steps;  // By optimiser.
  std::string last_checkpoint;
  std::string lost_reason;               // Why its rows are gone, if they are.
  std::optional<RelationName> relation;  // For a table of edges, whose `type` is empty.
};

struct SaveResult {
  bool split_over_hosts = false;  // They do not share the folder, so each has only its own part.
};

// What a load does about the nodes or edges that have been appended since the save.
enum class MissingRows { kError, kInit };

struct Checkpoint {
  std::vector<TableInfo> tables;
  std::string state;  // The bytes that were saved with them.
};

// What a job saves with its tables.
struct JobState {
  std::string shared;  // Only rank 0's counts.
  std::string own;     // This rank's.
};

struct ResumedJob {
  JobState state;
  int64_t saved_ranks = 0;  // A rank beyond these gets rank 0's own state. 0 for save_tables.
};

// For a step, a barrier or a job's save.
struct RankOptions {
  // From RANK and WORLD_SIZE by default, as torchrun sets them.
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  // For the other ranks to come. It outlasts an evaluation on one of them.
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

// These two follow DistDGL, and keep their state in tables.
struct RowAdagradOptions {
  double lr = 1e-2;
  double eps = 1e-10;
  bool keep_root = false;  // In the place of each sum of squares, as DistDGL does on a CPU.
};

struct RowAdamOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
};

using UpdateRule =
    std::variant<SgdOptions, AdagradOptions, AdamOptions, RowAdagradOptions, RowAdamOptions>;

}  // namespace graphfeed
