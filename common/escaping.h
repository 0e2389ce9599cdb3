#pragma once

#include <string>
#include <string_view>

namespace graphfeed {

// Escapes whatever could steer a terminal: ASCII controls and stray bytes as \xNN, and Unicode's
// other controls, line breaks and changes of direction as \uNNNN.
std::string printable(std::string_view text);

// As one word of a shell command.
std::string shell_word(std::string_view word);

}  // namespace graphfeed
