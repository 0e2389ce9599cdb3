#include "graphfeed/common/version.h"

namespace graphfeed {

const char* const kVersion = GRAPHFEED_VERSION;

}  // namespace graphfeed
