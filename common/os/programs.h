#pragma once

#include <string>

namespace graphfeed {

// Finds one of Graphfeed's programs. It looks beside the running code, in `bin` there, in the
// folder last given to name_program_folder(), and on PATH.
std::string find_program(const std::string& name);
// `folder` must stay valid until the process ends. Returns true, so that a call can initialise a
// variable.
bool name_program_folder(const char* folder);

}  // namespace graphfeed
