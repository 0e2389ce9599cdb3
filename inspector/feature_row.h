#pragma once

#include <string>
#include <variant>
#include <vector>

#include "graphfeed/common/schema.h"

namespace graphfeed {

// A float holds any of the narrower formats exactly. A string is the text of a category.
using FeatureValue = std::variant<bool, int64_t, uint64_t, float, double, std::string>;

struct FeatureRow {
  const FeatureSchema* schema;
  std::vector<FeatureValue> values;  // Row-major.
};

FeatureRow decode_row(const FeatureSchema& schema, const std::byte* row);

}  // namespace graphfeed
