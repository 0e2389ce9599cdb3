#pragma once

#include <string>

#include "graphfeed/inspector/report.h"

namespace graphfeed {

// Renders the report as one HTML page that runs no script and loads nothing.
std::string report_as_html(const Report& report);

}  // namespace graphfeed
