#include "graphfeed/inspector/warnings.h"

#include <algorithm>
#include <format>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/escaping.h"
#include "graphfeed/common/text.h"
#include "graphfeed/inspector/folder_access.h"
#include "graphfeed/inspector/wording.h"

namespace graphfeed {
namespace {

constexpr double kNearRandom = 0.9;
// After appends: how far the cut may rise, and the share of the nodes that may be new.
constexpr double kMostCutGrowth = 1.25;
constexpr double kLeastCutRise = 0.02;
constexpr double kMostAppended = 1.0 / 3;
constexpr uint64_t kHubDegree = 1000;
constexpr double kHubOverMean = 100;
constexpr double kMostWithoutInEdges = 0.05;
constexpr uint64_t kLargeFeature = 256 * kMiB;

class Adviser {
 public:
  Adviser(const PartitionBook& book, const TrainMask& mask, const Survey& survey)
      : book_(book),
        schema_(book.schema()),
        mask_(mask),
        survey_(survey),
        parts_(book.manifest().partition_count) {}

  std::vector<Warning> advise() {
    check_empty_partitions();
    check_balance("node_imbalance", "nodes", survey_.nodes, "Its host needs the most memory.");
    check_balance("edge_imbalance", "edges", survey_.edges, "Its host answers the most requests.");
    check_balance("training_imbalance", "training nodes", survey_.training_nodes,
                  "Other hosts must train on some of them over the network.");
    if (mask_.name && book_.holds_all() && survey_.training_nodes.total() == 0) {
      warnings_.push_back({"no_training_nodes",
                           "The mask " + quote(*mask_.name) + " is set for no node.",
                           "Check how it was made, or name another with --train-mask."});
    }
    check_cut();
    check_drift();
    for (uint32_t type = 0; type < schema_.node_types.size(); ++type) {
      const NodeTypeSchema& nodes = schema_.node_types[type];
      check_in_edges(type);
      check_features(nodes.features, nodes.count, schema_.node_noun(type));
    }
    for (uint32_t relation = 0; relation < schema_.relations.size(); ++relation) {
      const RelationSchema& edges = schema_.relations[relation];
      check_relation(relation);
      check_features(edges.features, edges.count, schema_.edge_noun(relation));
    }
    return warnings_;
  }

 private:
  std::string repartition(uint32_t parts, const std::string& flags) const {
    return std::format("`graphfeed partition {} --parts {}{}{} --out NEW_DIR`",
                       shell_word(book_.folder()), parts, flags,
                       mask_.name ? " --train-mask " + shell_word(*mask_.name) : "");
  }

  void check_empty_partitions() {
    std::vector<uint32_t> empty;
    for (uint32_t part = 0; part < parts_; ++part) {
      if (*survey_.nodes.values[part] == 0) empty.push_back(part);
    }
    if (empty.empty()) return;
    warnings_.push_back(
        {"empty_partitions", "Partitions with no nodes: " + format_runs(empty) + ".",
         "Use fewer: " + repartition(std::max<uint32_t>(parts_ - empty.size(), 1), "")});
  }

  void check_balance(const char* code, const char* what, const Spread& spread, const char* effect) {
    if (spread.imbalance().value_or(0) <= kMostImbalance) return;
    const uint64_t most = *spread.values[spread.largest()];
    // A handful of items cannot be spread any better.
    if (most <= divide_up(spread.total(), spread.known())) return;
    warnings_.push_back(
        {code,
         std::format("Partition {} has {} {}, {:.2f} times the mean. {}", spread.largest(),
                     format_count(most), what, *spread.imbalance(), effect),
         "Even them out: " + repartition(parts_, " --method metis") +
             ". If that fails, use fewer parts."});
  }

  void check_cut() {
    if (survey_.cut_share.value_or(0) <= kNearRandom * survey_.random_cut_share) return;
    warnings_.push_back(
        {"cut_near_random",
         std::format("{} of edges are cut, and a random assignment would cut {}.",
                     format_share(*survey_.cut_share), format_share(survey_.random_cut_share)),
         "Try " + repartition(parts_, " --method metis") +
             ", or --method stream if memory is short. If the cut stays, use --cache-memory; "
             "--fanouts shows how much."});
  }

  void check_drift() {
    const std::optional<History::Partitioned>& then = book_.manifest().history.partitioned;
    if (!then || book_.manifest().version() == 1) return;
    const std::string advice = "It is time to partition again: " + repartition(parts_, "") + ".";
    const double cut_then = ratio(then->cut_edges.value_or(then->edges), then->edges);
    if (book_.holds_all() && parts_ > 1 &&
        survey_.cut_share.value_or(0) >
            std::max(kMostCutGrowth * cut_then, cut_then + kLeastCutRise)) {
      warnings_.push_back(
          {"cut_has_grown",
           std::format("{} of edges are cut, and {} were when the graph was partitioned.",
                       format_share(*survey_.cut_share), format_share(cut_then)),
           advice});
    }
    const double appended = 1 - ratio(then->nodes, std::max(schema_.node_count(), then->nodes));
    if (schema_.node_count() == 0 || appended <= kMostAppended) return;
    warnings_.push_back(
        {"many_appended_nodes",
         std::format("{} of the nodes were appended. They lie last in their partitions, and so are "
                     "the last to be kept in memory or on a GPU, however many edges they have.",
                     format_share(appended)),
         advice});
  }

  void check_in_edges(uint32_t type) {
    const uint64_t held = held_nodes(book_, type);
    const uint64_t lonely = survey_.nodes_without_in_edges[type];
    if (ratio(lonely, held) <= kMostWithoutInEdges) return;
    const bool one_way =
        std::ranges::any_of(schema_.relations, [&](const RelationSchema& relation) {
          return relation.source_type == type &&
                 !schema_.reverse_of(&relation - schema_.relations.data());
        });
    warnings_.push_back(
        {"no_in_edges",
         std::format("{} of {}s ({}) have no in-edges, so sampling finds them no neighbours.",
                     format_share(ratio(lonely, held)), schema_.node_noun(type),
                     format_count(lonely)),
         one_way ? "If messages should flow both ways: " + repartition(parts_, " --undirected")
                 : "They have no edges at all. Check --num-nodes or --node-ids, or leave them out "
                   "of the seeds."});
  }

  void check_relation(uint32_t relation) {
    const RelationSchema& edges = schema_.relations[relation];
    if (edges.count == 0) {
      warnings_.push_back({"empty_relation", "There are no " + schema_.edge_noun(relation) + "s.",
                           "Check the input that was given to `graphfeed partition`."});
    }
    const Degrees& degrees = survey_.degrees[relation];
    if (degrees.max < kHubDegree || static_cast<double>(degrees.max) < kHubOverMean * degrees.mean)
      return;
    warnings_.push_back(
        {"hub",
         std::format("The {} {} has {} incoming {}s, and the mean is {:.1f}.",
                     schema_.node_noun(edges.destination_type), degrees.max_node->label(),
                     format_count(degrees.max), schema_.edge_noun(relation), degrees.mean),
         "A fanout of -1 takes them all, and LABOR reads them all. Give the loader fixed fanouts, "
         "or `max_batch_bytes`."});
  }

  void check_features(const std::vector<FeatureSchema>& features, uint64_t rows,
                      const std::string& noun) {
    for (const FeatureSchema& feature : features) {
      if (feature.quantization) continue;
      const uint64_t bytes = saturating_multiply(rows, feature.row_bytes());
      const bool is_double = feature.dtype == DType::kFloat64;
      if (!is_double && (feature.dtype != DType::kFloat32 || bytes < kLargeFeature)) continue;
      const std::string flag = shell_word(feature.name + (is_double ? "=float32" : "=float16"));
      warnings_.push_back(
          {is_double ? "float64_feature" : "large_float32_feature",
           std::format("The {} feature {} is {}, and takes {}.", noun, quote(feature.name),
                       name_of(feature.dtype), format_bytes(bytes)),
           "Unless it needs the precision, as times may, halve it on disk and in batches: " +
               repartition(parts_, " --store-as " + flag) +
               (is_double ? ""
                          : " With 8bit in place of float16, it takes a quarter on disk and in "
                            "caches.")});
    }
  }

  const PartitionBook& book_;
  const Schema& schema_;
  const TrainMask& mask_;
  const Survey& survey_;
  const uint32_t parts_;
  std::vector<Warning> warnings_;
};

}  // namespace

std::vector<Warning> find_warnings(const PartitionBook& book, const TrainMask& mask,
                                   const Survey& survey) {
  return Adviser(book, mask, survey).advise();
}

}  // namespace graphfeed
