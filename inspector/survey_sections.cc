#include "graphfeed/inspector/survey_sections.h"

#include <cmath>
#include <format>
#include <ranges>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/text.h"
#include "graphfeed/inspector/folder_access.h"
#include "graphfeed/inspector/wording.h"

namespace graphfeed {
namespace {

std::string count_or_dash(std::optional<uint64_t> count) {
  return count ? format_count(*count) : "-";
}

std::string relation_label(const Schema& schema, uint32_t relation) {
  return schema.typed ? schema.relation_name(relation).to_string() : "edges";
}

Section summary_section(const Report& report) {
  const Manifest& manifest = report.book.manifest();
  const Survey& survey = report.survey;
  Section section{"<<"};
  section.rows = {
      {"folder", quote(report.book.folder())},
      {"graph",
       std::format("{}: {} nodes, {} edges", manifest.graph_id, format_count(survey.nodes.total()),
                   format_count(survey.edges.total()))},
      {"partitions", std::format("{}, taking {}", format_count(manifest.partition_count),
                                 format_bytes(survey.bytes.total()))},
      {"cut", describe_cut(report)}};
  if (const auto& then = manifest.history.partitioned; then && manifest.version() > 1) {
    section.rows.push_back(
        {"version",
         std::format("{}; it was partitioned with {} nodes and {} edges", manifest.version(),
                     format_count(then->nodes), format_count(then->edges))});
  }
  if (report.mask.name && survey.training_nodes.known() > 0) {
    section.rows.push_back({"training", format_count(survey.training_nodes.total()) +
                                            " nodes, by the mask " + quote(*report.mask.name)});
  }
  if (!report.book.holds_all()) section.rows.push_back({"absent", absence_note(report.book)});
  return section;
}

Section histogram_section(const Report& report, uint32_t relation) {
  constexpr double kWidth = 40;
  const Schema& schema = report.book.schema();
  const Degrees& degrees = report.survey.degrees[relation];
  Section section{">><",
                  {"IN-DEGREE", "NODES", schema.typed ? relation_label(schema, relation) : ""}};
  for (const DegreeBin& bin : degrees.histogram) {
    if (degrees.max == 0 || bin.max < degrees.min) continue;
    section.rows.push_back(
        {degree_label(bin), format_count(bin.nodes),
         std::string(std::lround(kWidth * ratio(bin.nodes, degrees.nodes)), '#')});
  }
  return section;
}

Section cache_section(const BatchEstimate& estimate) {
  const BatchSums& sums = estimate.total;
  Section section{">>><", {"CACHE", "HITS", "STILL FETCHED", ""}};
  for (size_t i = 0; sums.remote_bytes > 0 && i < estimate.cache_sizes.size(); ++i) {
    section.rows.push_back(
        {format_size_flag(estimate.cache_sizes[i]),
         format_share(ratio(sums.cached_bytes[i], sums.remote_bytes)),
         format_bytes((sums.remote_bytes - sums.cached_bytes[i]) / sums.batches),
         estimate.cache_sizes[i] == estimate.suggested_cache ? "suggested" : ""});
  }
  return section;
}

Section memory_section(const BatchEstimate& estimate) {
  const MemorySums& sums = estimate.total.memory;
  Section section{">>>", {"FEATURE MEMORY", "HITS", "ROWS FROM DISK"}};
  for (size_t i = 0; sums.own_rows > 0 && i < estimate.feature_budgets.size(); ++i) {
    section.rows.push_back({format_size_flag(estimate.feature_budgets[i]),
                            format_share(1 - ratio(sums.disk_rows[i], sums.own_rows)),
                            format_count(sums.disk_rows[i] / estimate.total.batches)});
  }
  return section;
}

}  // namespace

Section node_type_section(const Report& report) {
  const Schema& schema = report.book.schema();
  Section section{"<><>", {"NODE TYPE", "NODES", "IDS", "WITHOUT IN-EDGES"}};
  for (uint32_t type = 0; type < schema.node_types.size(); ++type) {
    const NodeTypeSchema& nodes = schema.node_types[type];
    section.rows.push_back({schema.typed ? quote(nodes.name) : "nodes", format_count(nodes.count),
                            nodes.string_ids ? "strings" : report.book.ids(type).describe_valid(),
                            held_nodes(report.book, type) > 0
                                ? format_count(report.survey.nodes_without_in_edges[type])
                                : "-"});
  }
  return section;
}

Section relation_section(const Report& report) {
  const Schema& schema = report.book.schema();
  Section section{"<>>>>>>",
                  {"RELATION", "EDGES", "MEAN IN-DEGREE", "MIN", "MEDIAN", "P99", "MAX"}};
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    const Degrees& degrees = report.survey.degrees[relation];
    section.rows.push_back(
        {relation_label(schema, relation), format_count(schema.relations[relation].count),
         std::format("{:.1f}", degrees.mean), format_count(degrees.min),
         format_count(degrees.median), format_count(degrees.p99), format_count(degrees.max)});
    if (degrees.nodes == 0) std::ranges::fill(section.rows.back() | std::views::drop(2), "-");
  }
  return section;
}

Section feature_section(const Schema& schema) {
  Section section{"<<<><", {"FEATURE", "OF", "ROW", "SIZE", "CATEGORIES"}};
  const auto add = [&](const auto& owner, const std::string& noun) {
    for (const FeatureSchema& feature : owner.features) {
      std::string row(name_of(feature.dtype));
      for (const int64_t extent : feature.row_shape) row += std::format("[{}]", extent);
      if (feature.quantization) row += std::format(" in {} bits", feature.quantization->bits);
      constexpr size_t kShown = 3;
      std::string categories;
      for (size_t i = 0; i < feature.categories.size() && i <= kShown; ++i) {
        categories += i == 0 ? format_count(feature.categories.size()) + ": " : ", ";
        categories += i < kShown ? quote(feature.categories[i]) : "...";
      }
      section.rows.push_back(
          {quote(feature.name), noun + "s", row,
           format_bytes(saturating_multiply(owner.count, feature.stored_row_bytes())),
           categories.empty() ? "-" : categories});
    }
  };
  for (uint32_t type = 0; type < schema.node_types.size(); ++type)
    add(schema.node_types[type], schema.node_noun(type));
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation)
    add(schema.relations[relation], schema.edge_noun(relation));
  return section;
}

Section partition_section(const Report& report) {
  const Survey& survey = report.survey;
  Section section{"<>>>>>", {"PARTITION", "NODES", "EDGES", "SIZE", "TRAINING", "CUT"}};
  for (uint32_t part = 0; part < survey.nodes.values.size(); ++part) {
    const uint64_t edges = *survey.edges.values[part];
    const std::optional<uint64_t> cut = survey.cut_edges.values[part];
    section.rows.push_back({std::to_string(part) + (report.book.holds(part) ? "" : " (absent)"),
                            count_or_dash(survey.nodes.values[part]), format_count(edges),
                            format_bytes(*survey.bytes.values[part]),
                            count_or_dash(survey.training_nodes.values[part]),
                            cut && edges > 0 ? format_share(ratio(*cut, edges)) : "-"});
  }
  TableRow& balance = section.rows.emplace_back(TableRow{"largest / mean"});
  for (const Spread* spread : {&survey.nodes, &survey.edges, &survey.bytes, &survey.training_nodes})
    balance.push_back(spread->imbalance() ? std::format("{:.2f}", *spread->imbalance()) : "-");
  balance.emplace_back();
  return section;
}

Section batch_section(const Report& report) {
  const BatchEstimate& estimate = *report.batches;
  const BatchOptions& options = estimate.options;
  const BatchSums& sums = estimate.total;
  std::vector<std::string> fanouts;
  std::vector<std::string> features;
  for (const int64_t fanout : options.fanouts) fanouts.emplace_back() = std::to_string(fanout);
  for (const std::string& name : options.features) features.emplace_back() = quote(name);
  const auto mean = [&](uint64_t sum) { return (sum + sums.batches / 2) / sums.batches; };
  Section section{"<<"};
  section.rows = {
      {"loader", std::format("fanouts {}; {} layout; features: {}", join(fanouts), options.layout,
                             join(features))},
      {"sampled", std::format("{} batches from {}, on {} of {} hosts", sums.batches,
                              estimate.seeds_from_mask ? "the training nodes" : "all nodes",
                              estimate.trials.size(), *options.hosts)},
      {"a batch", std::format("{} seeds, {} nodes, {} edges, {}", format_count(mean(sums.seeds)),
                              format_count(mean(sums.nodes)), format_count(mean(sums.edges)),
                              format_bytes(mean(sums.bytes())))},
      {"remote", std::format("{} of its nodes, with {} of features",
                             format_share(ratio(sums.remote_nodes, sums.nodes)),
                             format_bytes(mean(sums.remote_bytes)))},
      {"cache", estimate.suggested_cache == 0
                    ? "none is suggested"
                    : "--cache-memory " + format_size_flag(estimate.suggested_cache)}};
  if (const uint64_t budget = sums.memory.advised_budget) {
    section.rows.push_back(
        {"memory",
         std::format("--feature-memory {} serves 90% of a host's own rows",
                     format_size_flag(round_up(budget, budget < 16 * kMiB ? kKiB : kMiB)))});
  }
  if (!report.book.holds_all())
    section.rows.push_back(
        {"note", "Sizes are too low: absent partitions' nodes were not expanded."});
  return section;
}

std::string absence_note(const PartitionBook& book) {
  if (book.holds_all()) return "";
  return "Partitions not on this host: " + format_runs(absent_partitions(book)) +
         ". The cut, degrees and training nodes leave them out.";
}

std::string describe_cut(const Report& report) {
  const Survey& survey = report.survey;
  if (!survey.cut_share) return "no edges are here";
  return std::format("{} of edges; a random assignment would cut {}",
                     format_share(*survey.cut_share), format_share(survey.random_cut_share));
}

std::string degree_label(const DegreeBin& bin) {
  return format_count(bin.min) + (bin.min == bin.max ? "" : " to " + format_count(bin.max));
}

std::string report_as_text(const Report& report) {
  std::vector<Section> sections{summary_section(report), node_type_section(report),
                                relation_section(report), feature_section(report.book.schema()),
                                partition_section(report)};
  for (uint32_t relation = 0; relation < report.survey.degrees.size(); ++relation)
    sections.push_back(histogram_section(report, relation));
  if (report.batches) {
    sections.push_back(batch_section(report));
    sections.push_back(cache_section(*report.batches));
    sections.push_back(memory_section(*report.batches));
  }
  for (const Warning& warning : report.warnings)
    sections.push_back({"<<", {}, {{"warning:", warning.message}, {"", warning.advice}}});
  return as_text(sections);
}

}  // namespace graphfeed
