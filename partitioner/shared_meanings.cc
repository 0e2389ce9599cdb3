#include "graphfeed/partitioner/shared_meanings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

using Features = std::vector<FeatureInput*>;
using Texts = std::vector<std::string>;

template <typename Owners>
void add_by_name(Owners& owners, std::map<std::string, Features>& by_name) {
  for (auto& owner : owners) {
    for (FeatureInput& feature : owner.features) by_name[feature.name].push_back(&feature);
  }
}

std::map<std::string, Features> categories_by_name(const std::vector<GraphInput*>& graphs) {
  std::map<std::string, Features> by_name;
  for (GraphInput* graph : graphs) {
    add_by_name(graph->node_types, by_name);
    add_by_name(graph->relations, by_name);
  }
  for (auto& [name, features] : by_name)
    std::erase_if(features, [](const FeatureInput* each) { return each->categories.empty(); });
  return by_name;
}

// Gives the features one list of categories: `shared`, and then their others in byte order.
void recode(const Features& features, Texts shared) {
  std::map<std::string, int64_t> code_of;
  for (const std::string& text : shared) code_of.emplace(text, code_of.size());
  std::set<std::string> all;
  for (const FeatureInput* feature : features)
    all.insert(feature->categories.begin(), feature->categories.end());
  for (const std::string& text : all) {
    if (code_of.emplace(text, shared.size()).second) shared.push_back(text);
  }
  for (FeatureInput* feature : features) {
    if (feature->categories == shared) continue;
    std::vector<int64_t> codes;
    codes.reserve(feature->categories.size());
    for (const std::string& text : feature->categories) codes.push_back(code_of.at(text));
    feature->rows = map_integers(feature->rows,
                                 [codes](int64_t code) { return code < 0 ? code : codes[code]; });
    feature->categories = shared;
  }
}

// The size of the median, estimated from the first rows.
double magnitude_of(const Rows& rows) {
  std::vector<double> first(std::min<uint64_t>(rows.count(), 256));
  cast(rows, DType::kFloat64).read(0, first.size(), first.data());
  std::erase_if(first, [](double time) { return !std::isfinite(time) || time == 0; });
  if (first.empty()) return std::nan("");
  std::ranges::nth_element(first, first.begin() + std::ssize(first) / 2);
  return std::abs(first[first.size() / 2]);
}

void check_time_scale(const std::string& name, Features features, const Workspace& workspace) {
  // Units are a thousand times apart, or more.
  constexpr double kMostRatio = 30;
  std::erase_if(features, [](const FeatureInput* each) {
    return each->rows.count() == 0 || each->rows.row_bytes() != size_of(each->rows.dtype) ||
           !each->categories.empty() || each->quantized;
  });
  const auto timed =
      std::ranges::find_if(features, [](auto* each) { return each->time_unit.has_value(); });
  for (const FeatureInput* plain : features) {
    if (timed == features.end() || plain->time_unit) continue;
    const std::string message = std::format(
        "the feature {} has times in {} at {}, and plain numbers at {}; give their unit with "
        "--time-unit NAME:UNIT, time_unit= or datetime64, or give one of the two another name",
        quote(name), name_of(*(*timed)->time_unit), (*timed)->rows.where(0), plain->rows.where(0));
    const double ratio = magnitude_of((*timed)->rows) / magnitude_of(plain->rows);
    if (ratio > kMostRatio || ratio < 1 / kMostRatio) refuse("{}", message);
    workspace.warn(message);
  }
}

}  // namespace

void share_categories(GraphInput& graph) {
  for (const auto& [name, features] : categories_by_name({&graph})) {
    if (features.size() > 1) recode(features, {});
  }
}

void share_categories(const std::vector<GraphInput*>& added, const Schema& stored, bool are_new) {
  for (const auto& [name, features] : categories_by_name(added)) {
    std::vector<const Texts*> lists;
    const auto add_lists = [&](const auto& owners) {
      for (const auto& owner : owners) {
        for (const FeatureSchema& feature : owner.features) {
          if (feature.name == name && !feature.categories.empty())
            lists.push_back(&feature.categories);
        }
      }
    };
    add_lists(stored.node_types);
    add_lists(stored.relations);
    if (lists.size() + (are_new ? 1 : 0) < 2) continue;
    // An append extends only the lists that it touches, so each list is a prefix of the longest.
    // Lists that the first release wrote may have nothing in common.
    const Texts& longest = *std::ranges::max(lists, {}, &Texts::size);
    const auto starts_it = [&](const Texts* list) {
      return std::equal(list->begin(), list->end(), longest.begin());
    };
    if (std::ranges::all_of(lists, starts_it)) recode(features, longest);
  }
}

void check_time_scales(GraphInput& graph, const Workspace& workspace) {
  const auto check = [&](auto& owners) {
    std::map<std::string, Features> by_name;
    add_by_name(owners, by_name);
    for (const auto& [name, features] : by_name) check_time_scale(name, features, workspace);
  };
  check(graph.node_types);
  check(graph.relations);
}

}  // namespace graphfeed
