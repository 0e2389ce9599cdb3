#pragma once

namespace graphfeed {

// Finds a function in one of Graphfeed's shared modules. The module is loaded on first use, and
// never unloaded.
void* find_in_module(const char* module, const char* function);

}  // namespace graphfeed
