#pragma once

#include <string>

#include "graphfeed/common/terms.h"
#include "graphfeed/proto/tables.pb.h"

// What a step may ask for. A client checks it when an optimiser is made, and a server at each step.
namespace graphfeed::rpc {

// "sgd", "adagrad" or "adam", as checkpoints have them.
std::string optimizer_of(const v1::UpdateRule& rule);
// Each option as text, by its name.
LoaderTerms terms_of(const v1::UpdateRule& rule);

void check_rule(const v1::UpdateRule& rule);
// The rank, the world size and the timeout.
void check_attendance(const v1::StepRequest& step);

}  // namespace graphfeed::rpc
