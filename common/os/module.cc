#include "graphfeed/common/os/module.h"

#include <dlfcn.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/programs.h"

namespace graphfeed {
namespace {

[[noreturn]] void fail_to_load(const std::string& module) {
  fail(ErrorCode::kOperatingSystem, "{} cannot be loaded: {}", module, dlerror());
}

// Loads on a thread that never ends: Arrow's allocator crashes once its loading thread has ended.
void* load_for_good(const std::string& path) {
  std::packaged_task<void*()> load([path] {
    void* const loaded = dlopen(path.c_str(), RTLD_NOW);
    if (!loaded) fail_to_load(path);
    return loaded;
  });
  std::future<void*> loaded = load.get_future();
  std::thread([path, load = std::move(load)]() mutable {
    load();
    while (dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD)) pause();
  }).detach();
  return loaded.get();
}

}  // namespace

void* find_in_module(const char* module, const char* function) {
  const std::string path = find_program(module);
  void* const loaded = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
  void* const found = dlsym(loaded ? loaded : load_for_good(path), function);
  if (!found) fail_to_load(path);
  return found;
}

}  // namespace graphfeed
