#include "graphfeed/common/module.h"

#include <dlfcn.h>

#include "graphfeed/common/child_process.h"
#include "graphfeed/common/error.h"

namespace graphfeed {

void* find_in_module(const char* module, const char* function) {
  void* const loaded = dlopen(find_program(module).c_str(), RTLD_NOW);
  void* const found = loaded ? dlsym(loaded, function) : nullptr;
  if (!found) fail(ErrorCode::kSystem, "{} cannot be loaded: {}", module, dlerror());
  return found;
}

}  // namespace graphfeed
