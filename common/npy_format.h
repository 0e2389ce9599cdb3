#pragma once

#include <string_view>

// What the reader and the writer of NumPy's files share.
namespace graphfeed::npy {

inline constexpr std::string_view kMagic = "\x93NUMPY";
// After the magic and two bytes of version comes the header's length.
inline constexpr size_t kLengthAt = kMagic.size() + 2;
// As in the descriptor <f4, in the order of DTypeKind.
inline constexpr std::string_view kKindLetters = "biuf";

}  // namespace graphfeed::npy
