#include <bit>

#include "binding.h"
#include "graphfeed/trainer_client/connection.h"

namespace graphfeed::python {
namespace {

using client::BatchView;
using client::Connection;
using client::Feed;
using client::Pass;

nb::object to_python(const BatchView& batch, TensorKey key) {
  const Array array = batch.tensor(key);
  if (key.role == TensorRole::kNodeCounts) {
    const auto counts = array.values<int64_t>();
    return nb::cast(std::vector(counts.begin(), counts.end()));
  }
  const nb::object tensor = to_tensor(array, batch.device().kind, batch.device().index);
  return batch.needs_copy(key) ? tensor.attr("clone")() : tensor;
}

// Each tensor as (role, owner, hop, feature name, tensor). Node counts come as a list.
nb::list list_tensors(const BatchView& batch) {
  const Schema& schema = batch.schema()->graph;
  nb::list tensors;
  for (const TensorKey key : batch.keys()) {
    const FeatureSchema* feature = client::feature_of(schema, key);
    tensors.append(nb::make_tuple(key.role, key.owner, key.hop, feature ? feature->name : "",
                                  to_python(batch, key)));
  }
  return tensors;
}

nb::dict list_stats(Feed& feed) {
  const LoaderStats stats = feed.stats();
  nb::dict fields;
  fields["batches"] = stats.batches;
  fields["wait_seconds"] = stats.wait_seconds;
  fields["sample_seconds"] = stats.sample_seconds;
  fields["gather_seconds"] = stats.gather_seconds;
  fields["requests"] = stats.requests;
  fields["round_trips"] = stats.round_trips;
  fields["remote_bytes"] = stats.remote_bytes;
  fields["remote_rows"] = stats.remote_rows;
  fields["cached_rows"] = stats.cached_rows;
  fields["thinned_batches"] = stats.thinned_batches;
  fields["reconnections"] = stats.reconnections;
  fields["trainer_seconds"] = stats.trainer_seconds;
  fields["starved_seconds"] = stats.starved_seconds;
  fields["transport_seconds"] = stats.transport_seconds;
  fields["uploaded_bytes"] = stats.uploaded_bytes;
  fields["device_cached_rows"] = stats.device_cached_rows;
  fields["bottleneck"] =
      std::array{"trainer", "samplers", "transport"}.at(static_cast<size_t>(stats.bottleneck()));
  return fields;
}

// Each loaded feature as (role, owner, name, its schema).
nb::list list_loaded(const Feed& feed) {
  const auto& [graph, batch] = feed.schema();
  nb::list loaded;
  for (const auto& [role, lists] : {std::pair(TensorRole::kFeature, &batch.features),
                                    std::pair(TensorRole::kLabel, &batch.labels),
                                    std::pair(TensorRole::kEdgeFeature, &batch.edge_features),
                                    std::pair(TensorRole::kLinkLabel, &batch.edge_labels)}) {
    for (uint32_t owner = 0; owner < lists->size(); ++owner) {
      for (const uint32_t position : (*lists)[owner]) {
        FeatureSchema feature = *client::feature_of(graph, {role, owner, 0, position});
        if (role == TensorRole::kFeature) feature.dtype = batch.delivered_dtype(feature.dtype);
        loaded.append(nb::make_tuple(role, owner, feature.name, feature));
      }
    }
  }
  return loaded;
}

void bind_schema(nb::module_& module) {
  nb::class_<FeatureSchema>(module, "FeatureSchema")
      .def_prop_ro("dtype",
                   [](const FeatureSchema& feature) { return std::string(name_of(feature.dtype)); })
      .def_ro("row_shape", &FeatureSchema::row_shape)
      .def_ro("categories", &FeatureSchema::categories);
  nb::class_<Schema>(module, "Schema")
      .def_ro("typed", &Schema::typed)
      .def_prop_ro("node_types",
                   [](const Schema& schema) {
                     nb::list names;
                     for (const NodeTypeSchema& type : schema.node_types) names.append(type.name);
                     return names;
                   })
      .def_prop_ro("edge_types",
                   [](const Schema& schema) {
                     nb::list names;
                     for (uint32_t i = 0; i < schema.relations.size(); ++i) {
                       const auto [source, name, destination] = schema.relation_name(i);
                       names.append(nb::make_tuple(source, name, destination));
                     }
                     return names;
                   })
      .def("num_nodes",
           [](const Schema& schema, const std::string& type) {
             return schema.node_types[schema.find_node_type(type)].count;
           })
      .def("has_string_ids",
           [](const Schema& schema, const std::string& type) {
             return schema.node_types[schema.find_node_type(type)].string_ids;
           })
      .def("find_node_type", &Schema::find_node_type)
      .def("find_relation",
           [](const Schema& schema, const RelationTuple& relation) {
             return schema.find_relation(to_relation(relation));
           })
      .def("num_edges",
           [](const Schema& schema, const RelationTuple& relation) {
             return schema.relations[schema.find_relation(to_relation(relation))].count;
           })
      .def("node_feature", &Schema::node_feature)
      .def("edge_feature",
           [](const Schema& schema, const RelationTuple& relation, const std::string& name) {
             return schema.edge_feature(to_relation(relation), name);
           });
}

void bind_feed(nb::module_& module) {
  nb::enum_<TensorRole>(module, "Role")
      .value("seeds", TensorRole::kSeeds)
      .value("input_index", TensorRole::kInputIndex)
      .value("seed_index", TensorRole::kSeedIndex)
      .value("node_ids", TensorRole::kNodeIds)
      .value("node_counts", TensorRole::kNodeCounts)
      .value("features", TensorRole::kFeature)
      .value("labels", TensorRole::kLabel)
      .value("edge_index", TensorRole::kEdgeIndex)
      .value("edge_ids", TensorRole::kEdgeIds)
      .value("edge_features", TensorRole::kEdgeFeature)
      .value("seed_times", TensorRole::kSeedTimes)
      .value("node_seeds", TensorRole::kNodeSeeds)
      .value("link_seeds", TensorRole::kLinkSeeds)
      .value("link_input_index", TensorRole::kLinkInputIndex)
      .value("link_labels", TensorRole::kLinkLabel)
      .value("link_seed_times", TensorRole::kLinkTimes)
      .value("link_pairs", TensorRole::kPairs)
      .value("link_negative_pairs", TensorRole::kNegativePairs)
      .value("link_negative_valid", TensorRole::kNegativeValid)
      .value("link_negative_nodes", TensorRole::kNegativeNodes);
  nb::class_<BatchView>(module, "BatchView")
      .def_prop_ro("epoch", [](const BatchView& batch) { return batch.header().epoch; })
      .def_prop_ro("step", [](const BatchView& batch) { return batch.header().step; })
      .def_prop_ro("global_size", [](const BatchView& batch) { return batch.header().global_size; })
      .def_prop_ro("thinned", [](const BatchView& batch) { return batch.header().thinned; })
      .def_prop_ro("hops", [](const BatchView& batch) { return batch.schema()->batch.hops; })
      .def_prop_ro("blocks", [](const BatchView& batch) { return batch.schema()->batch.blocks; })
      .def_prop_ro("links", [](const BatchView& batch) { return batch.schema()->batch.links; })
      .def_prop_ro("seed_relations",
                   [](const BatchView& batch) { return batch.schema()->batch.seed_relations; })
      .def_prop_ro("gpu",
                   [](const BatchView& batch) {
                     return batch.is_on_device() ? std::optional(batch.device().index)
                                                 : std::nullopt;
                   })
      .def("hand_to", [](const BatchView& batch,
                         uintptr_t stream) { batch.hand_to(std::bit_cast<void*>(stream)); })
      .def("tensors", list_tensors)
      // For tests that compare whole batches.
      .def("to_bytes", [](const BatchView& batch) {
        return nb::bytes(batch.bytes().data(), batch.bytes().size());
      });

  nb::class_<Pass>(module, "Pass").def_ro("step", &Pass::step);
  nb::class_<Feed>(module, "Feed")
      .def_prop_ro("steps", &Feed::steps)
      .def_prop_ro("dropped_seeds", &Feed::dropped_seeds)
      .def_prop_ro("shares_memory", &Feed::shares_memory)
      .def_prop_ro("links", [](const Feed& feed) { return feed.schema().batch.links; })
      .def_prop_ro("time_dtype",
                   [](const Feed& feed) {
                     const auto dtype = feed.schema().batch.time_dtype;
                     return dtype ? std::optional(std::string(name_of(*dtype))) : std::nullopt;
                   })
      .def("loaded", list_loaded)
      .def("bounds",
           [](const Feed& feed) {
             return std::tuple(feed.bounds().bytes, feed.bounds().nodes, feed.bounds().edges);
           })
      .def("state",
           [](Feed& feed) {
             const auto [version, epoch, step, terms] = feed.state();
             return std::tuple(version, epoch, step, terms);
           })
      .def("load_state",
           [](Feed& feed, uint64_t version, uint64_t epoch, uint64_t step, const LoaderTerms& terms,
              bool strict) { feed.load_state({version, epoch, step, terms}, strict); })
      .def("stats", list_stats)
      .def("set_epoch", &Feed::set_epoch)
      .def("begin_pass", &Feed::begin_pass)
      .def("move_to", &Feed::move_to)
      .def(
          "next", [](Feed& feed, Pass& pass) { return feed.next(pass, check_signals); },
          WithoutGil())
      .def(
          "batch",
          [](Feed& feed, uint64_t epoch, uint64_t step) {
            return feed.batch(epoch, step, check_signals);
          },
          WithoutGil())
      .def("close", &Feed::close, WithoutGil());
}

void bind_connection(nb::module_& module) {
  using namespace nb::literals;
  using Text = const std::string&;
  nb::class_<Connection>(module, "Connection")
      .def_prop_ro("schema", &Connection::schema)
      .def_prop_ro("address", &Connection::address)
      .def_prop_ro("graph_id", &Connection::graph_id)
      .def_prop_ro("partition_count", &Connection::partition_count)
      .def("has_dense_ids", &Connection::has_dense_ids)
      .def(
          "node_feed",
          [](Connection& self, const std::vector<NodeSeeds>& seeds,
             const NodeLoaderOptions& options) {
            return self.node_feed(seeds, options, check_signals);
          },
          WithoutGil())
      .def(
          "link_feed",
          [](Connection& self, const std::vector<LinkSeeds>& seeds,
             const LinkLoaderOptions& options) {
            return self.link_feed(seeds, options, check_signals);
          },
          WithoutGil())
      .def("read_node_feature",
           [](const Connection& self, Text name, Text type, const InputIds& ids) {
             return read_without_gil(ids, [&](auto span) {
               return self.read_node_feature(name, type, span, check_signals);
             });
           })
      .def("read_edge_feature",
           [](const Connection& self, Text name, const RelationTuple& relation,
              const InputIds& ids) {
             return read_without_gil(ids, [&](auto span) {
               return self.read_edge_feature(name, to_relation(relation), span, check_signals);
             });
           })
      .def("find_edges",
           [](const Connection& self, const RelationTuple& relation, const InputIds& ids) {
             return read_without_gil(ids, [&](auto span) {
               return self.find_edges(to_relation(relation), span, check_signals);
             });
           })
      .def("encode_ids",
           [](const Connection& self, Text type, const std::vector<std::string>& strings) {
             return to_tensor([&] {
               const ReleasedGil released;
               return self.encode_ids(type, strings, check_signals);
             }());
           })
      .def(
          "decode_ids",
          [](const Connection& self, Text type, const InputIds& ids) {
            return self.decode_ids(type, {ids.data(), ids.size()}, check_signals);
          },
          WithoutGil())
      .def("close", &Connection::close, WithoutGil());

  module.def(
      "open",
      [](const nb::bytes& folder, int64_t num_samplers, int64_t servers,
         std::optional<uint64_t> ring_memory, uint64_t cache_memory, int64_t recovery_timeout_ms,
         int64_t sampler_timeout_ms, int64_t max_restarts, bool verify,
         const nb::bytes& table_dir) {
        const std::string path = to_string(folder);
        const std::string tables = to_string(table_dir);
        const ReleasedGil released;
        return Connection::open(
            path,
            {num_samplers, servers, ring_memory, cache_memory,
             std::chrono::milliseconds(recovery_timeout_ms),
             std::chrono::milliseconds(sampler_timeout_ms), max_restarts, verify, tables},
            check_signals);
      },
      "folder"_a, "num_samplers"_a, "servers"_a, "ring_memory"_a.none(), "cache_memory"_a,
      "recovery_timeout_ms"_a, "sampler_timeout_ms"_a, "max_restarts"_a, "verify"_a, "table_dir"_a);
  module.def(
      "connect",
      [](Text address, int64_t timeout_ms, const std::optional<std::string>& token,
         const std::optional<std::string>& job) {
        return Connection::connect(address, {std::chrono::milliseconds(timeout_ms), token, job},
                                   check_signals);
      },
      "address"_a, "timeout_ms"_a, "token"_a.none(), "job"_a.none(), WithoutGil());
}

}  // namespace

void bind_client(nb::module_& module) {
  bind_schema(module);
  bind_feed(module);
  bind_connection(module);
}

}  // namespace graphfeed::python
