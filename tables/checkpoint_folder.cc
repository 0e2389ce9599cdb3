#include "graphfeed/tables/checkpoint_folder.h"

#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <thread>

#include "graphfeed/common/error.h"
#include "graphfeed/common/interrupt.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/json_files.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/tables/initial_rows.h"
#include "graphfeed/tables/optimizers.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {
namespace {

namespace fs = std::filesystem;
using namespace json_files;

constexpr const char* kCheckpointFormat = "graphfeed-tables";
constexpr uint64_t kCheckpointVersion = 1;
constexpr const char* kContentsFile = "contents.json";
constexpr std::chrono::minutes kLockTimeout{30};
constexpr std::string_view kDataPrefix = "graphfeed-save-";

bool is_save_id(std::string_view text) {
  return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

UniqueFd lock(const std::string& folder, int kind) {
  if (is_url(folder)) return {};  // An object store has no locks.
  UniqueFd opened = open_folder(folder);
  if (!opened) fail_errno("cannot open the checkpoint {}", quote(folder));
  // Some network file systems have no locks. The caller then goes on without one.
  const auto deadline = std::chrono::steady_clock::now() + kLockTimeout;
  while (flock(opened.get(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) {
      fail(ErrorCode::kUnavailable,
           "another job has been saving or loading the checkpoint {} for {} minutes", quote(folder),
           kLockTimeout.count());
    }
    std::this_thread::sleep_for(kInterruptPeriod);
  }
  return opened;
}

Json write_contents(const v1::Checkpoint& checkpoint) {
  Json tables = Json::array();
  for (const v1::TableInfo& info : checkpoint.tables()) {
    Json& entry = tables.emplace_back(write_feature(rows_of(info.table())));
    if (const v1::RelationName& name = info.table().relation(); info.table().has_relation()) {
      entry["relation"] = Json::array({name.source(), name.name(), name.destination()});
    } else {
      entry["node_type"] = info.table().node_type();
    }
    entry["steps"] = std::map<std::string, uint64_t>(info.steps().begin(), info.steps().end());
    if (!info.has_initializer()) continue;
    const v1::Initializer& values = info.initializer();
    entry["initializer"] = {{"kind", lower_case(v1::Initializer::Kind_Name(values.kind()))},
                            {"scale", values.scale()},
                            {"seed", values.seed()}};
  }
  FileRecords files;
  for (const auto& [name, file] : checkpoint.files()) files[name] = {file.bytes(), file.xxh3()};
  return {{"graph_id", checkpoint.graph_id()},
          {"partitioning_id", checkpoint.partitioning_id()},
          {"partitions", checkpoint.partitions()},
          {"tables", tables},
          {"files", write_files(files)}};
}

bool has_owner_of(const Schema& schema, const v1::Table& table) {
  if (!table.has_relation())
    return std::ranges::count(schema.node_types, table.node_type(), &NodeTypeSchema::name) > 0;
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    if (schema.relation_name(relation) == from_message(table.relation())) return true;
  }
  return false;
}

v1::Initializer read_initializer(const Json& json) {
  v1::Initializer values;
  const Json& kind = json.at("kind");
  require(kind == "zeros" || kind == "normal" || kind == "uniform", "an initializer is unknown");
  values.set_kind(kind == "zeros"    ? v1::Initializer::ZEROS
                  : kind == "normal" ? v1::Initializer::NORMAL
                                     : v1::Initializer::UNIFORM);
  values.set_scale(json.at("scale").get<double>());
  values.set_seed(read_number(json.at("seed"), "seed", UINT64_MAX));
  return values;
}

v1::TableInfo read_table(const Json& entry) {
  const FeatureSchema rows = read_feature(entry);
  v1::TableInfo info;
  v1::Table& table = *info.mutable_table();
  table.set_name(rows.name);
  if (entry.contains("relation")) {
    const auto [source, name, destination] = entry.at("relation").get<std::array<std::string, 3>>();
    *table.mutable_relation() = to_message(RelationName(source, name, destination));
  } else {
    table.set_node_type(entry.at("node_type").get<std::string>());
  }
  table.set_dtype(name_of(rows.dtype));
  table.mutable_row_shape()->Assign(rows.row_shape.begin(), rows.row_shape.end());
  rows_of(table);
  for (const auto& [optimizer, steps] : entry.at("steps").items()) {
    require(state_factor(optimizer) && rows.dtype == DType::kFloat32,
            std::format("{} cannot have the optimizer {}", label_of(table), quote(optimizer)));
    (*info.mutable_steps())[optimizer] = read_number(steps, "steps", kMaxCount);
  }
  if (entry.contains("initializer"))
    check_initializer(*info.mutable_initializer() = read_initializer(entry.at("initializer")),
                      table);
  return info;
}

void list_files(const Json& owner, v1::Checkpoint& checkpoint) {
  for (const auto& [name, record] : read_files(owner)) {
    v1::CheckpointFile& file = (*checkpoint.mutable_files())[name];
    file.set_bytes(record.bytes);
    file.set_xxh3(record.xxh3);
  }
}

void read_contents(const Json& json, v1::Checkpoint& checkpoint) {
  checkpoint.set_graph_id(json.at("graph_id").get<std::string>());
  checkpoint.set_partitioning_id(json.at("partitioning_id").get<std::string>());
  checkpoint.set_partitions(read_number(json.at("partitions"), "partitions", kMaxPartitions));
  std::set<TableKey> keys;
  for (const Json& entry : read_list(json, "tables")) {
    const v1::Table& table = (*checkpoint.add_tables() = read_table(entry)).table();
    require(keys.insert(key_of(table)).second, label_of(table) + " is listed twice");
  }
  list_files(json, checkpoint);
}

std::string folder_of_save(const std::string& folder, const std::string& id) {
  return std::format("{}/{}{}", folder, kDataPrefix, id);
}

}  // namespace

std::string rank_state_file(uint32_t rank) { return std::format("rank{}.state.bin", rank); }

std::string array_file_name(int table, uint32_t part, const std::string& array) {
  return std::format("table{}.part{}.{}.bin", table, part, array);
}

std::string data_folder(const v1::Checkpoint& checkpoint) {
  if (!is_save_id(checkpoint.id())) refuse("{} is not the ID of a save", quote(checkpoint.id()));
  return folder_of_save(checkpoint.folder(), checkpoint.id());
}

void refuse_within_partitions(const char* action, const std::string& given) {
  std::error_code unreadable;
  const std::string folder =
      is_url(given) ? given : fs::weakly_canonical(given, unreadable).string();
  const size_t root = is_url(folder) ? folder.find("//") : 1;
  for (fs::path place = folder; place.string().size() > root; place = place.parent_path()) {
    const fs::path manifest = place / file_names::kManifest;
    if ((is_url(folder) ? is_there(manifest) : fs::is_regular_file(manifest)) &&
        read_file_or_object(manifest).find(kFormatName) != std::string::npos)
      refuse("will not {} within the partition folder {}", action, quote(place.string()));
  }
}

UniqueFd lock_for_saving(const std::string& folder) {
  refuse_within_partitions("save tables", folder);
  if (fs::path(folder).filename().string().starts_with(kDataPrefix))
    refuse("{} is a part of a checkpoint; name the folder that it is in", quote(folder));
  make_folders(folder);
  const fs::path pointer = fs::path(folder) / kPointerFile;
  if (is_there(pointer) &&
      read_file_or_object(pointer).find(kCheckpointFormat) == std::string::npos)
    refuse("will not replace {}, which is not a checkpoint's", quote(pointer.string()));
  return lock(folder, LOCK_EX);
}

UniqueFd lock_for_loading(const std::string& folder) {
  if (!is_there(folder + "/" + kPointerFile)) {
    refuse("{} is not a checkpoint: {}", quote(folder),
           is_there(folder) ? "it has no tables.json" : "it does not exist");
  }
  return lock(folder, LOCK_SH);
}

void save_file(const v1::Checkpoint& checkpoint, const std::string& name,
               std::span<const std::byte> bytes,
               google::protobuf::Map<std::string, v1::CheckpointFile>& files) {
  OutputFile file(data_folder(checkpoint) + "/" + name);
  file.append(bytes);
  const FileRecord record = file.finish();
  files[name].set_bytes(record.bytes);
  files[name].set_xxh3(record.xxh3);
}

InputFile open_file(const v1::Checkpoint& checkpoint, const std::string& name) {
  const std::string path = data_folder(checkpoint) + "/" + name;
  const auto listed = checkpoint.files().find(name);
  require(listed != checkpoint.files().end(), quote(path) + " is not listed in the checkpoint");
  require(is_there(path), quote(path) +
                              " is missing; if each host saved to a disk of its own, "
                              "copy all their files into the folder");
  return {path, {listed->second.bytes(), listed->second.xxh3()}};
}

void commit_checkpoint(const v1::Checkpoint& checkpoint) {
  OutputFile contents(data_folder(checkpoint) + "/" + kContentsFile);
  contents.append(write_contents(checkpoint).dump(2) + "\n");
  const Json json{{"format", kCheckpointFormat},
                  {"version", kCheckpointVersion},
                  {"id", checkpoint.id()},
                  {"files", write_files({{kContentsFile, contents.finish()}})}};
  flush_folder(data_folder(checkpoint));
  flush_folder(checkpoint.folder());
  OutputFile pointer(checkpoint.folder() + "/" + kPointerFile);
  pointer.append(json.dump(2) + "\n");
  pointer.finish();
}

void remove_replaced_save(const v1::Checkpoint& checkpoint) {
  if (is_save_id(checkpoint.replaces()))
    remove_folder(folder_of_save(checkpoint.folder(), checkpoint.replaces()));
}

void remove_unfinished_saves(const v1::Checkpoint& checkpoint) {
  // Without a readable checkpoint, any of the saves may be all that is left of one.
  if (checkpoint.replaces().empty()) return;
  for (const std::string& path : paths_in(checkpoint.folder())) {
    const std::string name = fs::path(path).filename();
    if (name.starts_with(kDataPrefix) && is_save_id(name.substr(kDataPrefix.size())) &&
        !name.ends_with(checkpoint.id()) && !name.ends_with(checkpoint.replaces())) {
      remove_folder(path);
    }
  }
}

v1::Checkpoint read_checkpoint(const std::string& folder) {
  v1::Checkpoint checkpoint;
  checkpoint.set_folder(folder);
  const std::string pointer = folder + "/" + kPointerFile;
  parse_file(pointer, read_file_or_object(pointer), [&](const Json& json) {
    require(json.at("format") == kCheckpointFormat, "this is not a Graphfeed checkpoint");
    read_version(json, kCheckpointVersion);
    checkpoint.set_id(json.at("id").get<std::string>());
    require(is_save_id(checkpoint.id()), "id must be 16 hexadecimal digits");
    list_files(json, checkpoint);
  });
  parse_file(data_folder(checkpoint) + "/" + kContentsFile,
             open_file(checkpoint, kContentsFile).read_all(),
             [&](const Json& json) { read_contents(json, checkpoint); });
  return checkpoint;
}

void check_is_of_graph(const v1::Checkpoint& checkpoint, const Manifest& graph) {
  const std::string label = "the checkpoint " + quote(checkpoint.folder());
  if (checkpoint.graph_id() != graph.graph_id &&
      std::ranges::count(graph.history.earlier_graph_ids, checkpoint.graph_id()) == 0) {
    refuse(
        "{} is of the graph {}, and this is the graph {}, which has other nodes or edges and has "
        "not grown from it; if it is of a later version, refresh the graph",
        label, quote(checkpoint.graph_id()), quote(graph.graph_id));
  }
  for (const v1::TableInfo& info : checkpoint.tables()) {
    const v1::Table& table = info.table();
    require(has_owner_of(graph.schema, table),
            std::format("{} is damaged: its graph has no {}", label,
                        table.has_relation() ? "relation " + owner_of(table)
                                             : "node type " + quote(table.node_type())));
  }
}

}  // namespace graphfeed::tables
