#include "graphfeed/proto/step_terms.h"

#include <chrono>
#include <limits>
#include <utility>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/common/recovery.h"
#include "graphfeed/proto/limits.h"

namespace graphfeed::rpc {
namespace {

struct Option {
  const char* name;
  double value;
  double least = 0;
  double limit = std::numeric_limits<float>::max();
};

std::vector<Option> options_of(const v1::UpdateRule& rule) {
  // With less, a gradient of 0 would give 0 / 0.
  constexpr double kLeastEps = 1e-37;
  std::vector<Option> options{{"lr", rule.lr()}};
  if (const auto& given = rule.adagrad(); rule.has_adagrad()) {
    options.insert(options.end(), {{"lr_decay", given.lr_decay()},
                                   {"initial_accumulator_value", given.initial_accumulator_value()},
                                   {"eps", given.eps(), kLeastEps}});
  }
  if (rule.has_row_adagrad()) options.push_back({"eps", rule.row_adagrad().eps(), kLeastEps});
  if (rule.has_adam() || rule.has_row_adam()) {
    const auto& given = rule.has_adam() ? rule.adam() : rule.row_adam();
    options.insert(options.end(), {{"betas[0]", given.beta1(), 0, 1},
                                   {"betas[1]", given.beta2(), 0, 1},
                                   {"eps", given.eps(), kLeastEps}});
  }
  return options;
}

}  // namespace

std::string optimizer_of(const v1::UpdateRule& rule) {
  const auto* field = v1::UpdateRule::descriptor()->FindFieldByNumber(rule.optimizer_case());
  return field ? std::string(field->name()) : "sgd";
}

std::vector<v1::Table> state_tables(const v1::Table& trained, const v1::UpdateRule& rule) {
  const auto named = [&](const char* suffix) {
    v1::Table table = trained;
    table.set_name(trained.name() + suffix);
    table.clear_id();
    return table;
  };
  if (rule.has_row_adagrad()) return {named("_sum")};
  if (!rule.has_row_adam()) return {};
  v1::Table steps = named("_step");
  steps.clear_row_shape();
  return {steps, named("_mem"), named("_power")};
}

void check_rule(const v1::UpdateRule& rule) {
  if (rule.optimizer_case() == v1::UpdateRule::OPTIMIZER_NOT_SET) refuse("no optimizer is named");
  for (const auto& [name, value, least, limit] : options_of(rule)) {
    if (value >= least && value < limit) continue;
    refuse("{} is {} (valid: {} or more, and {})", name, value, least,
           limit == 1 ? "below 1" : "finite");
  }
}

LoaderTerms terms_of(const v1::UpdateRule& rule) {
  LoaderTerms terms{{"the optimizer", optimizer_of(rule)}};
  for (const Option& option : options_of(rule))
    terms[option.name] = std::format("{}", option.value);
  if (rule.has_row_adagrad())
    terms["keep_root"] = std::format("{}", rule.row_adagrad().keep_root());
  return terms;
}

void check_attendance(const v1::StepRequest& step) {
  const v1::Attendance& own = step.attendance();
  if (own.world_size() < 1 || own.world_size() > kMaxWorldSize)
    refuse("world_size is {} (valid: 1 to {})", own.world_size(), kMaxWorldSize);
  if (own.rank() < 0 || own.rank() >= own.world_size())
    refuse("rank is {} (valid: 0 to {})", own.rank(), own.world_size() - 1);
  if (step.timeout_ms() == 0 || std::cmp_greater(step.timeout_ms(), kLongestTimeout.count()))
    refuse("the timeout is {} ms (valid: 1 to {})", step.timeout_ms(), kLongestTimeout.count());
}

}  // namespace graphfeed::rpc
