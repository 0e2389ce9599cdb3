#pragma once

#include <string>
#include <vector>

#include "graphfeed/common/terms.h"
#include "graphfeed/proto/tables.pb.h"

// What a step may ask for. A client checks it when an optimiser is made, and a server at each step.
namespace graphfeed::rpc {

// The name of its field, such as "adam", which is also what checkpoints have.
std::string optimizer_of(const v1::UpdateRule& rule);
// The tables in which the rule keeps its state for this one, without their IDs.
std::vector<v1::Table> state_tables(const v1::Table& trained, const v1::UpdateRule& rule);
// Each option as text, by its name.
LoaderTerms terms_of(const v1::UpdateRule& rule);

void check_rule(const v1::UpdateRule& rule);
// The rank, the world size and the timeout.
void check_attendance(const v1::StepRequest& step);

}  // namespace graphfeed::rpc
