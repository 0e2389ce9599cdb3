#include "graphfeed/partitioner/readers/delta_log.h"

#include <nlohmann/json.hpp>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/paths.h"
#include "graphfeed/partitioner/readers/warehouse_layout.h"

namespace graphfeed {
namespace {

using Json = nlohmann::json;

// Names a Delta feature in the action that changes the meaning of the files. Empty if there is
// none.
std::string unread_feature(const Json& action) {
  const auto at = [&](const char* path) { return action.value(Json::json_pointer(path), Json()); };
  if (!at("/add/deletionVector").is_null()) return "deletion vectors";
  if (const Json mode = at("/metaData/configuration/delta.columnMapping.mode");
      !mode.is_null() && mode != "none")
    return "column mapping";
  if (const Json version = at("/protocol/minReaderVersion"); version > 3)
    return "reader version " + version.dump();
  // The first two are rejected above, but only where they are actually used.
  static const std::set<std::string> kHarmless{
      "deletionVectors", "columnMapping",       "timestampNtz", "v2Checkpoint",
      "typeWidening",    "vacuumProtocolCheck", "variantType"};
  for (const Json& feature : at("/protocol/readerFeatures")) {
    if (!kHarmless.contains(feature)) return "the feature " + quote(feature.get<std::string>());
  }
  return "";
}

}  // namespace

std::optional<DeltaLog> DeltaLog::find(const std::string& folder) {
  const std::string log_folder = folder + "/_delta_log";
  if (!is_folder(log_folder)) return std::nullopt;
  DeltaLog log(folder);
  for (const FolderEntry& entry : list_folder(log_folder)) {
    const std::string name = entry.path.substr(log_folder.size() + 1);
    if (name.size() != 25 || !name.ends_with(".json")) continue;
    if (name != std::format("{:020}.json", log.commits_++))
      log.refuse_table("its log no longer starts at version 0, or has a gap");
    try {
      log.apply(open_input(entry.path)->read_text(0, UINT64_MAX));
    } catch (const Json::exception& error) {
      log.refuse_table(std::format("{} is damaged ({})", name, quote(error.what())));
    }
  }
  if (log.commits_ == 0) log.refuse_table("its log has no commit");
  return log;
}

void DeltaLog::apply(const std::string& commit) {
  const auto path_in = [&](const Json& change) {
    return join_path(folder_, unescape(change.at("path").get<std::string>()));
  };
  std::vector<std::string> added;
  for (const std::string& line : split(commit, "\n")) {
    if (trim(line).empty()) continue;
    const Json action = Json::parse(line);
    if (const std::string feature = unread_feature(action); !feature.empty())
      refuse_table("it uses " + feature);
    if (action.contains("remove")) live_.erase(path_in(action["remove"]));
    if (action.contains("add")) added.push_back(path_in(action["add"]));
  }
  // A commit's actions are unordered, so its additions are applied after its removals.
  for (const std::string& path : added) live_[path] = false;
}

bool DeltaLog::is_live(const std::string& path) {
  const auto found = live_.find(path);
  left_out_ += found == live_.end();
  return found != live_.end() && (found->second = true);
}

void DeltaLog::check_all_were_met() const {
  for (const auto& [path, was_met] : live_) {
    if (!was_met) refuse_table(std::format("its file {} is not among the folder's", quote(path)));
  }
}

std::string DeltaLog::describe() const {
  return std::format("{}: a Delta table at version {}; files left out as no longer live: {}",
                     quote(folder_), commits_ - 1, left_out_);
}

void DeltaLog::refuse_table(const std::string& cause) const {
  refuse("the Delta table {} cannot be read, as {}; {}", quote(folder_), cause, kReadItElsewhere);
}

}  // namespace graphfeed
