#pragma once

#include "graphfeed/inspector/report.h"
#include "graphfeed/inspector/sections.h"

namespace graphfeed {

Section node_type_section(const Report& report);
Section relation_section(const Report& report);
Section feature_section(const Schema& schema);
Section partition_section(const Report& report);
Section batch_section(const Report& report);

// Empty if every partition is here.
std::string absence_note(const PartitionBook& book);
std::string describe_cut(const Report& report);
std::string degree_label(const DegreeBin& bin);

std::string report_as_text(const Report& report);

}  // namespace graphfeed
