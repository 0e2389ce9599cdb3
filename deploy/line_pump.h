#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <string>
#include <string_view>

#include "graphfeed/common/os/file.h"

namespace graphfeed {

// Reads the output of child processes and passes it on in whole lines, so that two children's
// output never mixes within a line.
class LinePump {
 public:
  using OnLine = std::function<void(std::string_view)>;

  // Returns the pipe's writing end, which the caller gives to a child and then closes.
  UniqueFd add_pipe(OnLine on_line);

  // Waits up to `timeout` for output, and passes it on. Returns whether there was any.
  bool pump(std::chrono::milliseconds timeout);
  // Passes on all the output that has been written so far.
  void drain();

 private:
  struct Source {
    UniqueFd pipe;
    OnLine on_line;
    std::string partial;
    bool after_return = false;
  };

  static void take(Source& source, std::string_view bytes);

  std::list<Source> sources_;
};

// How often loops that pump output look at their calls, children and signals.
inline constexpr std::chrono::milliseconds kTick{10};

}  // namespace graphfeed
