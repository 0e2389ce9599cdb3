#include "graphfeed/inspector/json_report.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "graphfeed/inspector/folder_access.h"
#include "graphfeed/inspector/wording.h"

namespace graphfeed {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Items, typename Convert>
Json list_of(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json relation_name(const Schema& schema, uint32_t relation) {
  const RelationName name = schema.relation_name(relation);
  return Json::array({name.source, name.name, name.destination});
}

Json node_json(const Schema& schema, const NamedNode& node) {
  return {{"type", schema.node_types[node.type].name},
          {"id", node.id},
          {"string", or_null(node.string)},
          {"partition", node.partition}};
}

Json feature_json(const FeatureSchema& feature) {
  Json json{{"name", feature.name},
            {"dtype", name_of(feature.dtype)},
            {"row_shape", feature.row_shape},
            {"categories", feature.categories.empty() ? Json() : Json(feature.categories)}};
  if (feature.time_unit) json["time_unit"] = name_of(*feature.time_unit);
  if (feature.quantization) json["stored_bits"] = feature.quantization->bits;
  return json;
}

Json degrees_json(const Schema& schema, const Degrees& degrees) {
  if (degrees.nodes == 0) return {};
  const auto bin_json = [](const DegreeBin& bin) {
    return Json{{"min", bin.min}, {"max", bin.max}, {"nodes", bin.nodes}};
  };
  return {{"mean", degrees.mean},
          {"min", degrees.min},
          {"median", degrees.median},
          {"p99", degrees.p99},
          {"max", degrees.max},
          {"max_node", degrees.max_node ? node_json(schema, *degrees.max_node) : Json()},
          {"histogram", list_of(degrees.histogram, bin_json)}};
}

Json node_types_json(const Report& report) {
  Json list = Json::array();
  for (const NodeTypeSchema& type : report.book.schema().node_types) {
    const Json lonely = held_nodes(report.book, list.size()) > 0
                            ? Json(report.survey.nodes_without_in_edges[list.size()])
                            : Json();
    list.push_back({{"name", type.name},
                    {"nodes", type.count},
                    {"string_ids", type.string_ids},
                    {"nodes_without_in_edges", lonely},
                    {"features", list_of(type.features, feature_json)}});
  }
  return list;
}

Json relations_json(const Report& report) {
  const Schema& schema = report.book.schema();
  Json list = Json::array();
  for (const RelationSchema& edges : schema.relations) {
    const std::optional<uint32_t> reverse = edges.reverse ? edges.reverse : edges.imported_reverse;
    list.push_back({{"relation", relation_name(schema, list.size())},
                    {"edges", edges.count},
                    {"reverse", reverse ? relation_name(schema, *reverse) : Json()},
                    {"in_degree", degrees_json(schema, report.survey.degrees[list.size()])},
                    {"features", list_of(edges.features, feature_json)}});
  }
  return list;
}

Json partitions_json(const Survey& survey) {
  Json list = Json::array();
  for (size_t part = 0; part < survey.nodes.values.size(); ++part) {
    list.push_back({{"partition", part},
                    {"nodes", or_null(survey.nodes.values[part])},
                    {"edges", or_null(survey.edges.values[part])},
                    {"bytes", or_null(survey.bytes.values[part])},
                    {"training_nodes", or_null(survey.training_nodes.values[part])},
                    {"cut_edges", or_null(survey.cut_edges.values[part])}});
  }
  return list;
}

Json means_json(const BatchEstimate& estimate, const BatchSums& sums) {
  Json cache = Json::array();
  for (size_t i = 0; i < estimate.cache_sizes.size(); ++i) {
    cache.push_back({{"cache_memory", estimate.cache_sizes[i]},
                     {"hit_share", ratio(sums.cached_bytes[i], sums.remote_bytes)}});
  }
  Json memory = Json::array();
  for (size_t i = 0; i < estimate.feature_budgets.size(); ++i) {
    memory.push_back({{"feature_memory", estimate.feature_budgets[i]},
                      {"hit_share", 1 - ratio(sums.memory.disk_rows[i], sums.memory.own_rows)},
                      {"disk_rows", ratio(sums.memory.disk_rows[i], sums.batches)}});
  }
  return {{"sampled_batches", sums.batches},
          {"seeds", ratio(sums.seeds, sums.batches)},
          {"nodes", ratio(sums.nodes, sums.batches)},
          {"edges", ratio(sums.edges, sums.batches)},
          {"bytes", ratio(sums.bytes(), sums.batches)},
          {"remote_share", ratio(sums.remote_nodes, sums.nodes)},
          {"remote_feature_bytes", ratio(sums.remote_bytes, sums.batches)},
          {"cache", cache},
          {"memory", memory},
          {"advised_feature_memory", sums.memory.advised_budget}};
}

Json batch_json(const BatchEstimate& estimate) {
  const BatchOptions& options = estimate.options;
  Json json{{"fanouts", options.fanouts},
            {"batch_size", options.batch_size},
            {"layout", options.layout},
            {"features", options.features},
            {"hosts", *options.hosts}};
  json.update(means_json(estimate, estimate.total));
  json["suggested_cache_memory"] = estimate.suggested_cache;
  json["by_host"] = list_of(estimate.trials, [&](const HostTrial& trial) {
    Json host{{"host", trial.host}};
    host.update(means_json(estimate, trial.sums));
    return host;
  });
  return json;
}

// JSON has no numbers for NaN and the infinities, so they become strings.
Json value_json(const FeatureValue& value) {
  Json json = std::visit([](const auto& held) { return Json(held); }, value);
  if (!json.is_number_float() || std::isfinite(json.get<double>())) return json;
  return std::isnan(json.get<double>()) ? "nan" : json.get<double>() > 0 ? "inf" : "-inf";
}

Json values_json(const std::vector<FeatureRow>& features) {
  Json json = Json::object();
  for (const auto& [schema, values] : features)
    json[schema->name] =
        schema->row_shape.empty() ? value_json(values[0]) : list_of(values, value_json);
  return json;
}

Json neighbors_json(const Schema& schema, const std::vector<Neighbors>& lists) {
  return list_of(lists, [&](const Neighbors& list) {
    const Json first = list_of(list.first, [&](const Neighbor& neighbor) {
      Json json = node_json(schema, neighbor.node);
      json["edge_id"] = neighbor.edge_id;
      return json;
    });
    return Json{{"relation", relation_name(schema, list.relation)},
                {"degree", list.count},
                {"neighbors", first}};
  });
}

}  // namespace

std::string report_as_json(const Report& report) {
  const Manifest& manifest = report.book.manifest();
  const Survey& survey = report.survey;
  const auto traffic_row = [](const std::vector<uint64_t>& row) {
    return row.empty() ? Json() : Json(row);
  };
  const auto warning_json = [](const Warning& warning) {
    return Json{{"code", warning.code}, {"message", warning.message}, {"advice", warning.advice}};
  };
  return dump({{"graph_id", manifest.graph_id},
               {"partitioning_id", manifest.partitioning_id},
               {"version", manifest.version()},
               {"typed", manifest.schema.typed},
               {"nodes", survey.nodes.total()},
               {"edges", survey.edges.total()},
               {"bytes", survey.bytes.total()},
               {"train_mask", or_null(report.mask.name)},
               {"cut_share", or_null(survey.cut_share)},
               {"random_cut_share", survey.random_cut_share},
               {"imbalance",
                {{"nodes", or_null(survey.nodes.imbalance())},
                 {"edges", or_null(survey.edges.imbalance())},
                 {"bytes", or_null(survey.bytes.imbalance())},
                 {"training_nodes", or_null(survey.training_nodes.imbalance())}}},
               {"node_types", node_types_json(report)},
               {"relations", relations_json(report)},
               {"partitions", partitions_json(survey)},
               {"absent_partitions", absent_partitions(report.book)},
               {"traffic",
                {{"group_size", survey.traffic.group_size},
                 {"edges", list_of(survey.traffic.edges, traffic_row)}}},
               {"batch", report.batches ? batch_json(*report.batches) : Json()},
               {"warnings", list_of(report.warnings, warning_json)}});
}

std::string node_as_json(const PartitionBook& book, const NodeDetails& details) {
  Json json = node_json(book.schema(), details.node);
  json["features"] = details.present ? values_json(details.features) : Json();
  json["in_edges"] = details.present ? neighbors_json(book.schema(), details.in) : Json();
  json["out_edges"] = neighbors_json(book.schema(), details.out);
  json["absent_partitions"] = absent_partitions(book);
  return dump(json);
}

std::string edge_as_json(const PartitionBook& book, const EdgeDetails& details) {
  const Schema& schema = book.schema();
  return dump({{"relation", relation_name(schema, details.relation)},
               {"id", details.id},
               {"partition", or_null(details.partition)},
               {"source", details.present ? node_json(schema, details.source) : Json()},
               {"destination", details.present ? node_json(schema, details.destination) : Json()},
               {"features", details.present ? values_json(details.features) : Json()},
               {"absent_partitions", absent_partitions(book)}});
}

}  // namespace graphfeed
