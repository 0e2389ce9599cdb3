#pragma once

#include <string>
#include <string_view>

namespace graphfeed {

// Escapes whatever could steer a terminal: ASCII controls and stray bytes as \xNN, and Unicode's
// other controls, line breaks and changes of direction as \uNNNN.
std::string printable(std::string_view text);

// Quotes the text, if necessary, so that a shell reads it as one word.
std::string shell_word(std::string_view word);

}  // namespace graphfeed
