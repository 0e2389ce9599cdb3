#include "graphfeed/inspector/html_page.h"

#include <algorithm>
#include <format>

#include "graphfeed/common/escaping.h"
#include "graphfeed/common/text.h"
#include "graphfeed/inspector/page_head.h"
#include "graphfeed/inspector/plots.h"
#include "graphfeed/inspector/survey_sections.h"
#include "graphfeed/inspector/wording.h"

namespace graphfeed {
namespace {

// Every text that may hold a user's words goes through this. None goes into an attribute.
std::string escape(const std::string& text) {
  std::string html;
  for (const char c : printable(text))
    html += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  return html;
}

std::string element(const char* tag, const std::string& html, const std::string& style = "") {
  return std::format("<{0}{1}>{2}</{0}>\n", tag, style.empty() ? "" : " class=\"" + style + '"',
                     html);
}

std::string card(const std::string& title, const std::string& note, const std::string& html) {
  return element("div", element("h3", escape(title)) + element("p", escape(note)) + html, "card");
}

std::string table(const Section& section) {
  const auto row_of = [&](const TableRow& row, const char* tag) {
    std::string cells;
    for (size_t i = 0; i < row.size(); ++i)
      cells += element(tag, escape(row[i]), section.alignment[i] == '>' ? "number" : "");
    return row.empty() ? "" : element("tr", cells);
  };
  std::string rows = row_of(section.header, "th");
  for (const TableRow& row : section.rows) rows += row_of(row, "td");
  return element("table", rows);
}

std::string tiles(const Report& report) {
  const Survey& survey = report.survey;
  const auto tile = [](const std::string& figure, const char* name) {
    return element("div", element("b", figure) + name, "card");
  };
  return element("div",
                 tile(format_count(survey.nodes.total()), "nodes") +
                     tile(format_count(survey.edges.total()), "edges") +
                     tile(format_count(survey.nodes.values.size()),
                          survey.nodes.values.size() == 1 ? "partition" : "partitions") +
                     tile(format_bytes(survey.bytes.total()), "in the partitions") +
                     tile(survey.cut_share ? format_share(*survey.cut_share) : "-", "of edges cut"),
                 "tiles");
}

std::string warning_card(const Warning& warning) {
  const std::vector<std::string> pieces = split(escape(warning.advice), "`");
  // A backtick in a name is text, and leaves it unclear where the command ends.
  std::string advice = escape(warning.advice);
  if (pieces.size() == 3) advice = pieces[0] + "<code>" + pieces[1] + "</code>" + pieces[2];
  return element("div", element("h3", escape(warning.message)) + element("p", advice),
                 "card warning");
}

std::string balance_card(const char* title, const Spread& spread, uint32_t group_size,
                         bool of_bytes) {
  if (!spread.imbalance()) return "";
  const auto format = of_bytes ? format_bytes : format_count;
  const auto parts = static_cast<uint32_t>(spread.values.size());
  BarPlot plot{.caption = "partition", .format_tick = format_short, .mean = spread.mean()};
  if (of_bytes) {
    plot.format_tick = [](double tick) { return format_bytes(static_cast<uint64_t>(tick)); };
    plot.tick_base = 1024;
  }
  if (group_size > 1)
    plot.caption = std::format("partitions, {} to a bar: the smallest and the largest", group_size);
  for (uint32_t first = 0; first < parts; first += group_size) {
    std::vector<uint64_t> known;
    for (uint32_t part = first; part < std::min(first + group_size, parts); ++part) {
      if (spread.values[part]) known.push_back(*spread.values[part]);
    }
    Bar& bar = plot.bars.emplace_back(std::to_string(first));
    if (known.empty()) continue;
    const auto [lowest, highest] = std::ranges::minmax(known);
    bar.value = static_cast<double>(highest);
    if (group_size > 1) bar.lowest = static_cast<double>(lowest);
    bar.marked = bar.value > kMostImbalance * spread.mean();
    bar.tip = group_label(first / group_size, group_size, parts) + ": " +
              (lowest < highest ? format(lowest) + " to " : "") + format(highest);
  }
  std::string note = std::format("The largest is {:.2f} times the mean.", *spread.imbalance());
  if (*spread.imbalance() > kMostImbalance)
    note += std::format(" Orange is over {}.", kMostImbalance);
  return card(title, note, draw_bars(plot));
}

std::string degree_card(const Report& report, uint32_t relation) {
  const Degrees& degrees = report.survey.degrees[relation];
  if (degrees.max == 0) return "";
  BarPlot plot{
      .caption = "in-degree, by powers of two", .format_tick = format_short, .logarithmic = true};
  for (const DegreeBin& bin : degrees.histogram) {
    plot.bars.push_back({format_size_flag(bin.min),
                         degree_label(bin) + ": " + format_count(bin.nodes) + " nodes",
                         static_cast<double>(bin.nodes)});
  }
  const Schema& schema = report.book.schema();
  return card(schema.typed ? "Nodes by in-degree in " + schema.relation_name(relation).to_string()
                           : "Nodes by in-degree",
              std::format("The median is {}, the mean {:.1f} and the most {}.",
                          format_count(degrees.median), degrees.mean, format_count(degrees.max)),
              draw_bars(plot));
}

std::string cache_card(const BatchEstimate& estimate) {
  if (estimate.total.remote_bytes == 0) return "";
  BarPlot plot{.caption = "--cache-memory",
               .format_tick = [](double tick) { return format_short(tick) + "%"; }};
  for (size_t i = 0; i < estimate.cache_sizes.size(); ++i) {
    const double share = ratio(estimate.total.cached_bytes[i], estimate.total.remote_bytes);
    plot.bars.push_back({format_size_flag(estimate.cache_sizes[i]), format_share(share),
                         100 * share, std::nullopt,
                         estimate.cache_sizes[i] == estimate.suggested_cache});
  }
  return card("Cache hits", "Of remote feature bytes. The suggested size is orange.",
              draw_bars(plot));
}

std::string plots(const Report& report) {
  const Survey& survey = report.survey;
  const uint32_t group_size = survey.traffic.group_size;
  const std::string balance =
      balance_card("Nodes", survey.nodes, group_size, false) +
      balance_card("Edges", survey.edges, group_size, false) +
      balance_card("Training nodes", survey.training_nodes, group_size, false) +
      balance_card("Size", survey.bytes, group_size, true);
  const uint32_t parts = report.book.manifest().partition_count;
  std::string structure;
  if (parts > 1) {
    structure = element("div",
                        card("Edges between partitions", "Cut: " + describe_cut(report) + ".",
                             draw_traffic(survey.traffic, parts)),
                        "tall");
  }
  for (uint32_t relation = 0; relation < survey.degrees.size(); ++relation)
    structure += degree_card(report, relation);
  if (report.batches) structure += cache_card(*report.batches);
  const auto group = [](const char* heading, const std::string& cards) {
    return cards.empty() ? "" : element("h2", heading) + element("div", cards, "cards");
  };
  if (parts == 1) return group("Degrees", structure);
  return group("Balance", balance) + group("Traffic and degrees", structure);
}

}  // namespace

std::string report_as_html(const Report& report) {
  constexpr size_t kMostRowsUnfolded = 17;
  const PartitionBook& book = report.book;
  std::string html =
      kPageHead + element("title", escape(book.folder()) + " - Graphfeed") +
      element("h1", escape(book.folder())) +
      element("p", escape("Graph " + book.manifest().graph_id + ". " + absence_note(book))) +
      tiles(report);
  for (const Warning& warning : report.warnings) html += warning_card(warning);
  html += plots(report);
  if (report.batches)
    html += element("h2", "Batches") + element("div", table(batch_section(report)), "card");
  html += element("h2", "Schema");
  for (const Section& section :
       {node_type_section(report), relation_section(report), feature_section(book.schema())}) {
    if (!section.rows.empty()) html += element("div", table(section), "card");
  }
  const Section partitions = partition_section(report);
  html += element("h2", "Partitions");
  if (partitions.rows.size() <= kMostRowsUnfolded)
    return html + element("div", table(partitions), "card");
  return html + element("details", element("summary", "Show each") + table(partitions), "card");
}

}  // namespace graphfeed
