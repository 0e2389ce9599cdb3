#pragma once

#include <string>
#include <vector>

#include "graphfeed/common/terms.h"
#include "graphfeed/proto/tables.pb.h"

// Validates the options of an optimiser's update. A client does so when an optimiser is made, and a
// server at each update.
namespace graphfeed::rpc {

// The name of the rule's optimiser field, such as "adam". Checkpoints use the same name.
std::string optimizer_of(const v1::UpdateRule& rule);
// The tables in which the optimiser keeps its state for `trained`. Their IDs are unset.
std::vector<v1::Table> state_tables(const v1::Table& trained, const v1::UpdateRule& rule);
// Each option as text, by its name.
LoaderTerms terms_of(const v1::UpdateRule& rule);

void check_rule(const v1::UpdateRule& rule);
// Checks the rank, the world size and the timeout.
void check_attendance(const v1::StepRequest& step);

}  // namespace graphfeed::rpc
