#pragma once

#include "graphfeed/partitioner/append/append.h"

namespace graphfeed {

// Makes rows fit a stored feature, without changing a value unless the feature is stored narrow.
// What does not fit is refused, here or once it is read.
class Conformer {
 public:
  Conformer(const GraphChanges& changes, Workspace& workspace)
      : changes_(changes), workspace_(workspace) {}

  // The rows as they are stored. `stored` gets any new categories. `noun` is that of its owner.
  Rows conform(const FeatureInput& given, FeatureSchema& stored, const std::string& noun) const;

  // Whether the rows have the stored shape, and are text or floats only if the stored ones are.
  static bool is_of_kind(const FeatureInput& given, const FeatureSchema& stored);

  // For each stored feature, the position of the given one. They must have the same names.
  static std::vector<size_t> match(const std::vector<FeatureSchema>& given,
                                   const std::vector<FeatureSchema>& stored,
                                   const std::string& noun);

 private:
  Rows recode(const FeatureInput& given, FeatureSchema& stored, const std::string& what) const;
  Rows quantize(const Rows& given, const FeatureSchema& stored, const std::string& what) const;

  const GraphChanges& changes_;
  Workspace& workspace_;
};

// As `store_as` would name it.
std::string stored_form(const FeatureSchema& feature);

}  // namespace graphfeed
