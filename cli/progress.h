#pragma once

#include <cstdint>
#include <string>

namespace graphfeed {

// On the standard error, once a step has lasted a while: on a terminal one line that is redrawn,
// and otherwise a plain line now and then. `total` is 0 where it is not known.
void show_progress(const std::string& step, uint64_t done, uint64_t total);

// Call it before printing anything else.
void clear_progress();

// On the standard output.
void print_line(const std::string& line);
void print_warning(const std::string& line);

}  // namespace graphfeed
