#include "graphfeed/inspector/plots.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/inspector/wording.h"

namespace graphfeed {
namespace {

std::string svg(double width, double height, const std::string& content) {
  return std::format(R"(<svg viewBox="0 0 {} {}" role="img">{}</svg>)", width, height, content);
}

std::string text_at(double x, double y, const char* style, const std::string& text) {
  return std::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", x, y, style, text);
}

std::string box(double x, double y, double width, double height, const std::string& paint,
                const std::string& tip) {
  return std::format(R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" {}>)"
                     "<title>{}</title></rect>\n",
                     x, y, width, height, paint, tip);
}

// The number of items from one label of an axis to the next.
size_t label_stride(size_t items, size_t most_labels) {
  return std::bit_ceil(divide_up(items, most_labels));
}

// Round values, from the foot of the axis to its top.
std::vector<double> choose_ticks(const BarPlot& plot) {
  double highest = 1;
  for (const Bar& bar : plot.bars) highest = std::max(highest, bar.value);
  if (plot.logarithmic) {
    std::vector<double> ticks{1, 10};
    while (ticks.back() < highest) ticks.push_back(10 * ticks.back());
    return ticks;
  }
  const double unit =
      std::pow(plot.tick_base, std::floor(std::log(highest) / std::log(plot.tick_base)));
  double step = std::max(unit / 10, 1.0);
  for (const double factor : {0.2, 0.5, 1., 2., 5., 10., 20., 50., 100., 200., 500.}) {
    if (highest <= 5 * step) break;
    step = std::max(factor * unit, 1.0);
  }
  std::vector<double> ticks{0};
  while (ticks.back() < highest) ticks.push_back(ticks.back() + step);
  return ticks;
}

// From nearly white at 0 to dark blue at 1.
std::string shade(double depth) {
  return std::format(R"svg(fill="hsl(217,70%,{:.0f}%)")svg", 97 - 69 * depth);
}

}  // namespace

std::string draw_bars(const BarPlot& plot) {
  constexpr double kLeft = 58, kRight = 472, kTop = 10, kFoot = 128;
  const std::vector<double> ticks = choose_ticks(plot);
  // On a logarithmic axis, a value of 1 still gets a stub.
  const auto scale = [&](double value) {
    return plot.logarithmic ? std::log(std::max(2 * value, 1.0)) : value;
  };
  const auto y_of = [&](double value) {
    return kFoot - (kFoot - kTop) * scale(value) / scale(ticks.back());
  };
  const auto rule = [&](double value, const char* style) {
    return std::format(R"(<path d="M{} {:.1f}H{}" class="{}"/>)", kLeft, y_of(value), kRight,
                       style);
  };
  std::string content;
  for (const double tick : ticks)
    content +=
        rule(tick, "grid") + text_at(kLeft - 6, y_of(tick) + 4, "end", plot.format_tick(tick));

  const double pitch = (kRight - kLeft) / static_cast<double>(plot.bars.size());
  const double width = std::min(0.8 * pitch, 64.0);
  for (size_t i = 0; i < plot.bars.size(); ++i) {
    const Bar& bar = plot.bars[i];
    const double middle = kLeft + pitch * (static_cast<double>(i) + 0.5);
    const auto draw = [&](double value, const std::string& style) {
      content += box(middle - width / 2, y_of(value), width, kFoot - y_of(value),
                     "class=\"" + style + '"', bar.tip);
    };
    draw(bar.value, bar.marked ? "marked" : bar.lowest ? "pale" : "bar");
    if (bar.lowest) draw(*bar.lowest, "bar");
    if (i % label_stride(plot.bars.size(), 12) == 0)
      content += text_at(middle, kFoot + 15, "middle", bar.label);
  }
  if (plot.mean) content += rule(*plot.mean, "mean");
  return svg(480, kFoot + 36,
             content + text_at((kLeft + kRight) / 2, kFoot + 32, "middle", plot.caption));
}

std::string draw_traffic(const Traffic& traffic, uint32_t partition_count) {
  constexpr double kLeft = 58, kTop = 6, kSide = 330, kFoot = kTop + kSide;
  constexpr size_t kMostWithFigures = 8;
  const size_t groups = traffic.edges.size();
  const double cell = kSide / static_cast<double>(groups);
  uint64_t most = 0;
  for (const auto& row : traffic.edges)
    most = std::max(most, row.empty() ? 0 : std::ranges::max(row));
  const auto label = [&](size_t group) {
    return group_label(group, traffic.group_size, partition_count);
  };

  std::string content;
  for (size_t to = 0; to < groups; ++to) {
    const double offset = cell * static_cast<double>(to);
    const double y = kTop + offset;
    if (to % label_stride(groups, 8) == 0) {
      const std::string first = std::to_string(to * traffic.group_size);
      content += text_at(kLeft - 6, y + cell / 2 + 4, "end", first) +
                 text_at(kLeft + offset + cell / 2, kFoot + 15, "middle", first);
    }
    if (traffic.edges[to].empty())
      content += box(kLeft, y, kSide, cell, R"(class="absent")", "not on this host");
    for (size_t from = 0; from < traffic.edges[to].size(); ++from) {
      const uint64_t edges = traffic.edges[to][from];
      const double x = kLeft + cell * static_cast<double>(from);
      // The cube root keeps the cut visible beside the far larger diagonal.
      const double depth = std::cbrt(ratio(edges, most));
      content += box(
          x, y, cell, cell, shade(depth),
          std::format("from {} into {}: {} edges", label(from), label(to), format_count(edges)));
      if (groups > kMostWithFigures) continue;
      content +=
          text_at(x + cell / 2, y + cell / 2 + 4, depth > 0.55 ? "middle light" : "middle dark",
                  format_short(static_cast<double>(edges)));
    }
  }
  constexpr int kSwatches = 5;
  for (int i = 0; i < kSwatches && most > 0; ++i) {
    const double depth = 1 - i / (kSwatches - 1.0);
    const std::string edges =
        format_short(std::round(std::pow(depth, 3) * static_cast<double>(most)));
    content += box(kLeft + kSide + 16, kTop + 20 * i, 14, 20, shade(depth), edges + " edges") +
               text_at(kLeft + kSide + 36, kTop + 20 * i + 14, "", edges);
  }
  content += text_at(kLeft + kSide / 2, kFoot + 32, "middle", "source's partition");
  content += "<g transform=\"rotate(-90)\">" +
             text_at(-kTop - kSide / 2, 16, "middle", "destination's partition") + "</g>";
  return svg(480, kFoot + 36, content);
}

std::string format_short(double value) {
  std::string unit;
  for (const char larger : {'k', 'M', 'G', 'T'}) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return std::format("{:.3g}{}", value, unit);
}

std::string group_label(uint32_t group, uint32_t group_size, uint32_t partition_count) {
  const uint32_t first = group * group_size;
  const uint32_t last = std::min(first + group_size, partition_count) - 1;
  return first == last ? std::to_string(first) : std::format("{} to {}", first, last);
}

}  // namespace graphfeed
