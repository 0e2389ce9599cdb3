#include "binding.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/trainer_client/loader/sampler_feed.h"

namespace graphfeed::python {
namespace {

using client::Connection;

void bind_schema(nb::module_& module) {
  nb::class_<FeatureSchema>(module, "FeatureSchema")
      .def_ro("name", &FeatureSchema::name)
      .def_prop_ro("dtype",
                   [](const FeatureSchema& feature) { return std::string(name_of(feature.dtype)); })
      .def_ro("row_shape", &FeatureSchema::row_shape)
      .def_ro("categories", &FeatureSchema::categories)
      .def_prop_ro("time_unit", [](const FeatureSchema& feature) {
        return feature.time_unit ? std::optional(std::string(name_of(*feature.time_unit)))
                                 : std::nullopt;
      });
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
      .def("edge_type",
           [](const Schema& schema, uint32_t relation) {
             if (relation >= schema.relations.size()) throw nb::index_error();
             const auto [source, name, destination] = schema.relation_name(relation);
             return RelationTuple(source, name, destination);
           })
      .def("num_nodes",
           [](const Schema& schema, const std::string& type) {
             return schema.node_types[schema.find_node_type(type)].count;
           })
      .def("reverse_of",
           [](const Schema& schema, const RelationTuple& relation) {
             return schema.reverse_of(schema.find_relation(to_relation(relation)));
           })
      .def("has_own_ids",
           [](const Schema& schema, const std::string& type) {
             return schema.node_types[schema.find_node_type(type)].own_ids;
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
      .def("num_edge_ids",
           [](const Schema& schema, const RelationTuple& relation) {
             return schema.relations[schema.find_relation(to_relation(relation))].id_count();
           })
      .def("node_features",
           [](const Schema& schema, const std::string& type) {
             return schema.node_types[schema.find_node_type(type)].features;
           })
      .def("edge_features",
           [](const Schema& schema, const RelationTuple& relation) {
             return schema.relations[schema.find_relation(to_relation(relation))].features;
           })
      .def("node_feature", &Schema::node_feature)
      .def("edge_feature",
           [](const Schema& schema, const RelationTuple& relation, const std::string& name) {
             return schema.edge_feature(to_relation(relation), name);
           });
}

void bind_connection(nb::module_& module) {
  using namespace nb::literals;
  using Text = const std::string&;
  nb::class_<Connection>(module, "Connection")
      .def_prop_ro("schema", &Connection::schema)
      .def_prop_ro("address", &Connection::current_address)
      .def_prop_ro("graph_id", &Connection::graph_id)
      .def_prop_ro("partition_count", &Connection::partition_count)
      .def_prop_ro("version", &Connection::version)
      .def_prop_ro("warnings", &Connection::warnings)
      .def(
          "refresh",
          [](const Connection& self, std::optional<int64_t> version) {
            return self.refresh(version, check_signals);
          },
          "version"_a.none(), WithoutGil())
      .def("has_dense_ids", &Connection::has_dense_ids)
      .def("__reduce__", refuse_pickling)
      .def(
          "loader",
          [](Connection& self, const nb::dict& options, const client::ClientOptions& own) {
            auto message = to_message<v1::RegisterLoaderRequest>(options);
            return without_gil([&] { return self.loader(std::move(message), own, check_signals); });
          })
      .def("sampler",
           [](Connection& self, const nb::dict& options, const client::ClientOptions& own) {
             auto message = to_message<v1::RegisterLoaderRequest>(options);
             return without_gil(
                 [&] { return self.sampler(std::move(message), own, check_signals); });
           })
      .def(
          "node_ids",
          [](const Connection& self, Text type, std::optional<int64_t> partition) {
            return to_tensor(
                without_gil([&] { return self.node_ids(type, partition, check_signals); }));
          },
          "type"_a, "partition"_a.none())
      .def("partition_of",
           [](const Connection& self, Text type, const InputIds& ids) {
             return read_without_gil(
                 ids, [&](auto span) { return self.partition_of(type, span, check_signals); });
           })
      .def("partition_sizes",
           [](const Connection& self) {
             return to_tensor(without_gil([&] { return self.partition_sizes(check_signals); }));
           })
      .def("in_degrees",
           [](const Connection& self, const RelationTuple& relation, const InputIds& ids) {
             return read_without_gil(ids, [&](auto span) {
               return self.in_degrees(to_relation(relation), span, check_signals);
             });
           })
      .def("out_degrees",
           [](const Connection& self, const RelationTuple& relation, const InputIds& ids) {
             return read_without_gil(ids, [&](auto span) {
               return self.out_degrees(to_relation(relation), span, check_signals);
             });
           })
      .def("has_edges",
           [](const Connection& self, const RelationTuple& relation, const InputIds& sources,
              const InputIds& destinations) {
             return read_without_gil(sources, [&](auto span) {
               return self.has_edges(to_relation(relation), span,
                                     {destinations.data(), destinations.size()}, check_signals);
             });
           })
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
           [](const Connection& self, Text type, const std::vector<std::string>& strings,
              bool allow_unknown) {
             return to_tensor(without_gil(
                 [&] { return self.encode_ids(type, strings, allow_unknown, check_signals); }));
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
         int64_t sampler_timeout_ms, int64_t max_restarts, bool verify, const nb::bytes& table_dir,
         std::optional<uint64_t> feature_memory, std::optional<int64_t> version,
         std::optional<uint64_t> memory) {
        const std::string path = to_string(folder);
        const std::string tables = to_string(table_dir);
        const ReleasedGil released;
        return Connection::open(path,
                                {num_samplers, servers, ring_memory, cache_memory,
                                 std::chrono::milliseconds(recovery_timeout_ms),
                                 std::chrono::milliseconds(sampler_timeout_ms), max_restarts,
                                 verify, tables, feature_memory, version, memory},
                                check_signals);
      },
      "folder"_a, "num_samplers"_a, "servers"_a, "ring_memory"_a.none(), "cache_memory"_a,
      "recovery_timeout_ms"_a, "sampler_timeout_ms"_a, "max_restarts"_a, "verify"_a, "table_dir"_a,
      "feature_memory"_a.none(), "version"_a.none(), "memory"_a.none());
  module.def(
      "connect",
      [](Text address, int64_t timeout_ms, const std::optional<std::string>& token,
         const std::optional<std::string>& job, std::optional<int64_t> version) {
        return Connection::connect(
            address, {std::chrono::milliseconds(timeout_ms), token, job, version}, check_signals);
      },
      "address"_a, "timeout_ms"_a, "token"_a.none(), "job"_a.none(), "version"_a.none(),
      WithoutGil());
}

}  // namespace

void bind_client(nb::module_& module) {
  bind_schema(module);
  bind_connection(module);
}

}  // namespace graphfeed::python
