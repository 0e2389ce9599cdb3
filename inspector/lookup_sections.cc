#include "graphfeed/inspector/lookup_sections.h"

#include <format>

#include "graphfeed/common/text.h"
#include "graphfeed/inspector/folder_access.h"
#include "graphfeed/inspector/sections.h"
#include "graphfeed/inspector/wording.h"

namespace graphfeed {
namespace {

std::string format_value(const FeatureValue& value) {
  if (const auto* category = std::get_if<std::string>(&value)) return quote(*category);
  return std::visit([](const auto& number) { return std::format("{}", number); }, value);
}

Section value_section(const std::vector<FeatureRow>& features) {
  Section section{"<<", {"FEATURE", "VALUES"}};
  for (const FeatureRow& row : features) {
    std::vector<std::string> values;
    values.reserve(row.values.size());
    for (const FeatureValue& value : row.values) values.push_back(format_value(value));
    section.rows.push_back({quote(row.schema->name), join(values)});
  }
  return section;
}

Section neighbor_section(const Neighbors& neighbors, const char* end, const std::string& heading) {
  Section section{"<>><", {end, "PARTITION", "EDGE", heading}};
  for (const auto& [node, edge_id] : neighbors.first)
    section.rows.push_back({node.label(), std::to_string(node.partition), std::to_string(edge_id)});
  if (const uint64_t rest = neighbors.count - neighbors.first.size(); rest > 0)
    section.rows.push_back({format_count(rest) + " more; see --limit"});
  return section;
}

std::string describe_owner(std::optional<uint32_t> part, bool present) {
  if (!part) return "one of those that are not on this host";
  return std::to_string(*part) + (present ? "" : ", which is not on this host");
}

}  // namespace

std::string node_as_text(const PartitionBook& book, const NodeDetails& details) {
  const Schema& schema = book.schema();
  const NamedNode& node = details.node;
  std::vector<Section> sections{{"<<"}, value_section(details.features)};
  std::vector<TableRow> summary{
      {schema.node_noun(node.type),
       node.label() + (node.string ? std::format(", ID {}", node.id) : "")},
      {"partition", describe_owner(node.partition, details.present)}};
  const auto add = [&](const std::vector<Neighbors>& lists, const char* degree, const char* end) {
    for (const Neighbors& list : lists) {
      const std::string relation =
          schema.typed ? schema.relation_name(list.relation).to_string() : "";
      summary.push_back(
          {degree, format_count(list.count) + (schema.typed ? " in " : "") + relation});
      sections.push_back(neighbor_section(list, end, relation));
    }
  };
  add(details.in, "in-degree", "FROM");
  add(details.out, "out-degree", "TO");
  if (!book.holds_all()) {
    summary.push_back(
        {"absent", "Partitions not on this host: " + format_runs(absent_partitions(book)) +
                       ". Edges into them are left out."});
  }
  sections.front().rows = summary;
  return as_text(sections);
}

std::string edge_as_text(const PartitionBook& book, const EdgeDetails& details) {
  Section summary{"<<"};
  summary.rows = {{book.schema().edge_noun(details.relation), std::to_string(details.id)},
                  {"partition", describe_owner(details.partition, details.present)}};
  const auto add = [&](const char* end, const NamedNode& node) {
    summary.rows.push_back({end, std::format("{}, in partition {}", node.label(), node.partition)});
  };
  if (details.present) {
    add("source", details.source);
    add("destination", details.destination);
  }
  return as_text({summary, value_section(details.features)});
}

}  // namespace graphfeed
