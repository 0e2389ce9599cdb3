#include "graphfeed/cli/python_module.h"

#include <unistd.h>

#include <cstdlib>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

void run_python_module(const std::string& module, const std::vector<std::string>& arguments) {
  // The wheel's `graphfeed` command sets this to the Python that it was installed for.
  const char* named = std::getenv("GRAPHFEED_PYTHON");
  const char* python = named && *named ? named : "python3";
  std::vector<const char*> words{python, "-m", module.c_str()};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);
  execvp(python, const_cast<char* const*>(words.data()));
  fail_errno("cannot run {}", quote(python));
}

}  // namespace graphfeed
