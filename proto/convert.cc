#include "graphfeed/proto/convert.h"

#include "graphfeed/common/text.h"
#include "graphfeed/proto/rpc/framing.h"

namespace graphfeed {
namespace {

template <typename Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

void write_features(const std::vector<FeatureSchema>& features, Repeated<v1::Feature>& messages) {
  for (const FeatureSchema& feature : features) {
    v1::Feature& message = *messages.Add();
    message.set_name(feature.name);
    message.set_dtype(name_of(feature.dtype));
    message.mutable_row_shape()->Assign(feature.row_shape.begin(), feature.row_shape.end());
    message.mutable_categories()->Assign(feature.categories.begin(), feature.categories.end());
    if (feature.time_unit) message.set_time_unit(name_of(*feature.time_unit));
    if (!feature.quantization) continue;
    message.set_stored_bits(feature.quantization->bits);
    message.set_code_table(rpc::pack<float>(feature.quantization->table));
  }
}

Quantization read_quantization(const v1::Feature& message, const FeatureSchema& feature) {
  if ((message.stored_bits() != 8 && message.stored_bits() != 4) ||
      message.code_table().size() != Quantization::kParts * feature.row_bytes()) {
    fail(ErrorCode::kDamagedData, "feature {} is stored in an unknown way; upgrade this client",
         quote(feature.name));
  }
  return {message.stored_bits(), rpc::unpack<float>(message.code_table())};
}

std::vector<FeatureSchema> read_features(const Repeated<v1::Feature>& messages) {
  std::vector<FeatureSchema> features;
  for (const v1::Feature& message : messages) {
    const auto dtype = find_dtype(message.dtype());
    if (!dtype) {
      fail(ErrorCode::kDamagedData, "feature {} has the unknown dtype {}; upgrade this client",
           quote(message.name()), quote(message.dtype()));
    }
    features.push_back({message.name(),
                        *dtype,
                        {message.row_shape().begin(), message.row_shape().end()},
                        {message.categories().begin(), message.categories().end()}});
    features.back().time_unit = find_time_unit(message.time_unit());
    if (message.stored_bits() > 0)
      features.back().quantization = read_quantization(message, features.back());
  }
  return features;
}

void write_lists(const BatchSchema::FeatureLists& lists, Repeated<v1::FeatureList>& messages) {
  for (const auto& list : lists)
    messages.Add()->mutable_features()->Assign(list.begin(), list.end());
}

BatchSchema::FeatureLists read_lists(const Repeated<v1::FeatureList>& messages) {
  BatchSchema::FeatureLists lists;
  for (const auto& list : messages)
    lists.emplace_back(list.features().begin(), list.features().end());
  return lists;
}

}  // namespace

v1::Schema to_message(const Schema& schema) {
  v1::Schema message;
  message.set_typed(schema.typed);
  for (const NodeTypeSchema& type : schema.node_types) {
    v1::NodeType& entry = *message.add_node_types();
    entry.set_name(type.name);
    entry.set_count(type.count);
    entry.set_string_ids(type.string_ids);
    entry.set_unsorted_strings(type.unsorted_strings);
    entry.set_appended_strings(type.unsorted_strings && !type.own_ids);
    write_features(type.features, *entry.mutable_features());
  }
  for (const RelationSchema& relation : schema.relations) {
    v1::Relation& entry = *message.add_relations();
    entry.set_name(relation.name);
    entry.set_source_type(relation.source_type);
    entry.set_destination_type(relation.destination_type);
    entry.set_count(relation.count);
    write_features(relation.features, *entry.mutable_features());
    if (relation.reverse) entry.set_reverse(*relation.reverse);
    if (relation.imported_reverse) entry.set_imported_reverse(*relation.imported_reverse);
    entry.set_out_edges(relation.out_edges);
    entry.set_removed(relation.removed);
  }
  return message;
}

Schema from_message(const v1::Schema& message) {
  Schema schema{.typed = message.typed()};
  for (const v1::NodeType& type : message.node_types()) {
    schema.node_types.push_back({type.name(), type.count(), read_features(type.features()),
                                 type.string_ids(), type.unsorted_strings(),
                                 type.unsorted_strings() && !type.appended_strings()});
  }
  for (const v1::Relation& relation : message.relations()) {
    schema.relations.push_back(
        {relation.name(), relation.source_type(), relation.destination_type(), relation.count(),
         read_features(relation.features()),
         relation.has_reverse() ? std::optional(relation.reverse()) : std::nullopt,
         relation.has_imported_reverse() ? std::optional(relation.imported_reverse())
                                         : std::nullopt,
         relation.out_edges(), relation.removed()});
  }
  return schema;
}

v1::BatchSchema to_message(const BatchSchema& schema) {
  v1::BatchSchema message;
  message.set_hops(schema.hops);
  message.set_blocks(schema.blocks);
  message.set_edge_ids(schema.edge_ids);
  write_lists(schema.features, *message.mutable_features());
  write_lists(schema.labels, *message.mutable_labels());
  write_lists(schema.edge_features, *message.mutable_edge_features());
  message.set_links(schema.links);
  write_lists(schema.edge_labels, *message.mutable_edge_labels());
  message.set_negatives(schema.negatives);
  message.mutable_seed_relations()->Assign(schema.seed_relations.begin(),
                                           schema.seed_relations.end());
  message.mutable_cached_rows()->Assign(schema.cached_rows.begin(), schema.cached_rows.end());
  message.set_widen(schema.widen);
  message.set_compressed(schema.compressed);
  message.set_quantized(schema.quantized);
  message.set_shared_negatives(schema.shared_negatives);
  message.set_disjoint(schema.disjoint);
  message.set_walk_length(schema.walk_length);
  message.set_visits(schema.visits);
  if (schema.time_dtype) message.set_time_dtype(name_of(*schema.time_dtype));
  return message;
}

BatchSchema from_message(const v1::BatchSchema& message) {
  return {message.hops(),
          message.blocks(),
          message.edge_ids(),
          read_lists(message.features()),
          read_lists(message.labels()),
          read_lists(message.edge_features()),
          message.links(),
          read_lists(message.edge_labels()),
          message.negatives(),
          find_dtype(message.time_dtype()),
          {message.seed_relations().begin(), message.seed_relations().end()},
          {message.cached_rows().begin(), message.cached_rows().end()},
          message.widen(),
          message.shared_negatives(),
          message.compressed(),
          message.quantized(),
          message.disjoint(),
          message.walk_length(),
          message.visits()};
}

v1::BatchCost to_message(const BatchCost& cost) {
  v1::BatchCost message;
  message.set_sample_seconds(cost.sample_seconds);
  message.set_gather_seconds(cost.gather_seconds);
  message.set_requests(cost.requests);
  message.set_round_trips(cost.round_trips);
  message.set_remote_bytes(cost.remote_bytes);
  message.set_remote_rows(cost.remote_rows);
  message.set_cached_rows(cost.cached_rows);
  message.set_reused_rows(cost.reused_rows);
  message.set_memory_rows(cost.memory_rows);
  message.set_disk_rows(cost.disk_rows);
  message.set_disk_reads(cost.disk_reads);
  message.set_disk_bytes(cost.disk_bytes);
  return message;
}

BatchCost from_message(const v1::BatchCost& message) {
  return {message.sample_seconds(), message.gather_seconds(), message.requests(),
          message.round_trips(),    message.remote_bytes(),   message.remote_rows(),
          message.cached_rows(),    message.reused_rows(),    message.memory_rows(),
          message.disk_rows(),      message.disk_reads(),     message.disk_bytes()};
}

v1::RelationName to_message(const RelationName& name) {
  v1::RelationName message;
  message.set_source(name.source);
  message.set_name(name.name);
  message.set_destination(name.destination);
  return message;
}

RelationName from_message(const v1::RelationName& message) {
  return {message.source(), message.name(), message.destination()};
}

v1::RingGeometry to_message(const RingGeometry& geometry) {
  v1::RingGeometry message;
  message.set_seed_bytes(geometry.seed_bytes);
  message.set_slot_count(geometry.slot_count);
  message.set_slot_stride(geometry.slot_stride);
  return message;
}

RingGeometry from_message(const v1::RingGeometry& message) {
  return {message.seed_bytes(), message.slot_count(), message.slot_stride()};
}

v1::Failure to_message(const Error& error) {
  v1::Failure message;
  message.set_code(static_cast<int32_t>(error.code()));
  message.set_message(error.what());
  return message;
}

Error from_message(const v1::Failure& message) {
  return {static_cast<ErrorCode>(message.code()), message.message()};
}

}  // namespace graphfeed
