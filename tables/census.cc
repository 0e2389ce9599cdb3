#include "graphfeed/tables/census.h"

#include <algorithm>

#include "graphfeed/common/text.h"

namespace graphfeed::tables {
namespace {

// `own` is null if the server lacks the table.
void merge(v1::ShardState& all, const v1::ShardState* own, const std::string& server) {
  v1::TableInfo& info = *all.mutable_info();
  if (own && own->info().table().id() != info.table().id()) own = nullptr;
  if (!own || !own->has_initializer()) all.clear_initializer();
  if (!own || own->checkpoint_id() != all.checkpoint_id()) all.clear_checkpoint_id();
  if (!own || !own->is_as_loaded() || own->generation() != all.generation())
    all.clear_is_as_loaded();
  if (own && info.last_checkpoint().empty())
    info.set_last_checkpoint(own->info().last_checkpoint());
  if (!info.lost_reason().empty()) return;

  const auto steps_of = [](const v1::TableInfo& each) {
    return std::map(each.steps().begin(), each.steps().end());
  };
  if (!own) {
    info.set_lost_reason(server + " does not have it");
  } else if (!own->info().lost_reason().empty()) {
    info.set_lost_reason(own->info().lost_reason());
  } else if (steps_of(own->info()) != steps_of(info)) {
    info.set_lost_reason(server + " has applied a different number of updates");
  }
}

}  // namespace

Census take_census(Placement& placement, const std::string& job) {
  v1::ShardCommand survey;
  survey.set_survey_job(job);
  std::vector<Census> by_owner;
  Census census;
  for (const v1::ShardReply& reply : placement.broadcast(survey)) {
    Census& own = by_owner.emplace_back();
    for (const v1::ShardState& state : reply.tables()) own[key_of(state.info().table())] = state;
    census.insert(own.begin(), own.end());
  }
  for (auto& [key, state] : census) {
    for (uint32_t owner = 0; owner < by_owner.size(); ++owner) {
      const auto own = by_owner[owner].find(key);
      merge(state, own == by_owner[owner].end() ? nullptr : &own->second, placement.label(owner));
    }
  }
  return census;
}

std::string list_tables(const Census& census) {
  std::vector<std::string> labels;
  for (const auto& [key, state] : census) labels.push_back(label_of(state.info().table()));
  return join(labels);
}

}  // namespace graphfeed::tables
