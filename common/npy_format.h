#pragma once

#include <string_view>

// Constants of NumPy's .npy format, shared by the reader and the writer.
namespace graphfeed::npy {

inline constexpr std::string_view kMagic = "\x93NUMPY";
// After the magic and two bytes of version comes the header's length.
inline constexpr size_t kLengthAt = kMagic.size() + 2;
// The kind's letter in a descriptor such as <f4, in the order of DTypeKind.
inline constexpr std::string_view kKindLetters = "biuf";

}  // namespace graphfeed::npy
