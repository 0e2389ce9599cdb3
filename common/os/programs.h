#pragma once

#include <string>

namespace graphfeed {

// The path of one of Graphfeed's programs: beside the running code, in `bin` there, in the folder
// that was last named, or on PATH.
std::string find_program(const std::string& name);
// The text must last for good. Returns true, so that it can initialise a variable.
bool name_program_folder(const char* folder);

}  // namespace graphfeed
