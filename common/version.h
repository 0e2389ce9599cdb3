#pragma once

namespace graphfeed {

extern const char* const kVersion;

}  // namespace graphfeed
