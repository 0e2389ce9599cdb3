#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/inspector/survey.h"

// Plots as inline SVG, styled by the page. Their text is not escaped, so none may come from a user.
namespace graphfeed {

struct Bar {
  std::string label;
  std::string tip;
  double value = 0;
  // Set if the bar stands for several values, of which `value` is the highest.
  std::optional<double> lowest;
  bool marked = false;
};

struct BarPlot {
  std::vector<Bar> bars;
  std::string caption;  // The label of the horizontal axis.
  std::function<std::string(double)> format_tick;
  double tick_base = 10;  // 1024 for bytes.
  bool logarithmic = false;
  std::optional<double> mean;
};

std::string draw_bars(const BarPlot& plot);
std::string draw_traffic(const Traffic& traffic, uint32_t partition_count);

// "1.5M".
std::string format_short(double value);

// "3", or "16 to 31".
std::string group_label(uint32_t group, uint32_t group_size, uint32_t partition_count);

}  // namespace graphfeed
