#pragma once

#include <string>
#include <vector>

namespace graphfeed {

// Replaces this process with `python -m module arguments...`.
[[noreturn]] void run_python_module(const std::string& module,
                                    const std::vector<std::string>& arguments = {});

}  // namespace graphfeed
