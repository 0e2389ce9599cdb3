#pragma once

#include "graphfeed/partitioner/append/append.h"

namespace graphfeed {

// Converts appended rows to a stored feature's dtype, categories and time unit. No value changes,
// unless the feature is stored rounded or quantised. Rows that do not fit throw, either in
// conform() or when they are read.
class Conformer {
 public:
  Conformer(const GraphChanges& changes, Workspace& workspace)
      : changes_(changes), workspace_(workspace) {}

  // Returns the rows as they will be stored, and adds any new categories to `stored`. `noun` names
  // the feature's nodes or edges in messages.
  Rows conform(const FeatureInput& given, FeatureSchema& stored, const std::string& noun) const;

  // Whether the rows have the stored shape, and are text or floats only if the stored ones are.
  static bool is_of_kind(const FeatureInput& given, const FeatureSchema& stored);

  // For each stored feature, its position in `given`. Throws unless both have the same names.
  static std::vector<size_t> match(const std::vector<FeatureSchema>& given,
                                   const std::vector<FeatureSchema>& stored,
                                   const std::string& noun);

 private:
  Rows recode(const FeatureInput& given, FeatureSchema& stored, const std::string& what) const;
  Rows quantize(const Rows& given, const FeatureSchema& stored, const std::string& what) const;

  const GraphChanges& changes_;
  Workspace& workspace_;
};

// The feature's dtype or bit width, as `store_as` would name it.
std::string stored_form(const FeatureSchema& feature);

}  // namespace graphfeed
