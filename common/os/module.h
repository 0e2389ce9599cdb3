#pragma once

namespace graphfeed {

// A function of one of Graphfeed's modules, which is loaded if need be and then stays.
void* find_in_module(const char* module, const char* function);

}  // namespace graphfeed
