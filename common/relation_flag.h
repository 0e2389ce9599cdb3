#pragma once

#include <string>

#include "graphfeed/common/schema.h"

namespace graphfeed {

// The relation that --relation names, as NAME or SOURCE:NAME:DESTINATION.
uint32_t parse_relation_flag(const Schema& schema, const std::string& text);

}  // namespace graphfeed
