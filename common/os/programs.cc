#include "graphfeed/common/os/programs.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <sstream>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

namespace fs = std::filesystem;

std::atomic<const char*> program_folder = nullptr;

// The executable or shared library that this code was linked into.
fs::path running_module() {
  Dl_info info{};
  link_map* module = nullptr;
  dladdr1(reinterpret_cast<void*>(&running_module), &info, reinterpret_cast<void**>(&module),
          RTLD_DL_LINKMAP);
  if (module && *module->l_name) return fs::absolute(module->l_name);
  return fs::read_symlink("/proc/self/exe");
}

}  // namespace

bool name_program_folder(const char* folder) {
  program_folder = folder;
  return true;
}

std::string find_program(const std::string& name) {
  const fs::path home = running_module().parent_path();
  std::vector<fs::path> folders{home, home / "bin"};
  if (const char* named = program_folder) folders.emplace_back(named);
  const char* path = std::getenv("PATH");
  std::istringstream entries(path ? path : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!entry.empty()) folders.emplace_back(entry);
  }
  for (const fs::path& folder : folders) {
    const fs::path candidate = folder / name;
    std::error_code unreadable;
    if (fs::is_regular_file(candidate, unreadable) &&
        access(candidate.c_str(), name.ends_with(".so") ? R_OK : X_OK) == 0) {
      return candidate;
    }
  }
  fail(ErrorCode::kOperatingSystem, "cannot find the program {} in {} or on PATH", quote(name),
       quote(home.string()));
}

}  // namespace graphfeed
