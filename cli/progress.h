#pragma once

#include <cstdint>
#include <string>

namespace graphfeed {

// Shows the progress of a phase on standard error. A terminal gets one line that is redrawn. Other
// outputs get a plain line at intervals, once the phase has lasted a while. `total` is 0 if
// unknown.
void show_progress(const std::string& step, uint64_t done, uint64_t total);

// Erases the progress line. Call it before printing anything else.
void clear_progress();

// Prints to standard output.
void print_line(const std::string& line);
// Prints to standard error.
void print_warning(const std::string& line);

}  // namespace graphfeed
