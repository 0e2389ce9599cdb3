#include "binding.h"
#include "graphfeed/trainer_client/job_environment.h"
#include "graphfeed/trainer_client/tables/saved_job.h"
#include "graphfeed/trainer_client/tables/steps.h"

namespace graphfeed::python {
namespace {

using client::Connection;
using client::Gradients;
using client::Table;
using Text = const std::string&;
using RelationIfAny = const std::optional<RelationTuple>&;
using Names = const std::vector<std::string>&;
// The rank, the world size and the timeout in milliseconds.
using Ranks = std::tuple<std::optional<int64_t>, std::optional<int64_t>, int64_t>;
using Update = std::tuple<std::shared_ptr<Gradients>, UpdateRule, std::vector<Table>>;

RankOptions to_options(const Ranks& ranks) {
  return {std::get<0>(ranks), std::get<1>(ranks), std::chrono::milliseconds(std::get<2>(ranks))};
}

nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

std::optional<RelationName> to_relation_if_given(RelationIfAny given) {
  return given ? std::optional(to_relation(*given)) : std::nullopt;
}

nb::object to_triple(const std::optional<RelationName>& relation) {
  return relation
             ? nb::object(nb::make_tuple(relation->source, relation->name, relation->destination))
             : nb::none();
}

// In the order of the fields of Python's TableInfo.
nb::list list_infos(const std::vector<TableInfo>& tables) {
  nb::list listed;
  for (const TableInfo& info : tables) {
    listed.append(nb::make_tuple(info.name, info.type, std::string(name_of(info.dtype)),
                                 info.row_shape, info.steps, to_bytes(info.last_checkpoint),
                                 info.lost_reason, to_triple(info.relation)));
  }
  return listed;
}

// The GIL is taken back for the copy, so it must not be held while waiting for the gradients' lock.
void add_gradient(Gradients& gradients, const InputIds& ids, const nb::callable& fill,
                  const client::Generations& generations) {
  const ReleasedGil released;
  gradients.add(
      {ids.data(), ids.size()},
      [&](const Array& room) {
        const RegainedGil regained;
        fill(to_tensor(room));
      },
      generations);
}

nb::tuple look_up_rows(const Gradients& gradients, const InputIds& ids) {
  auto [rows, generations] = without_gil(
      [&] { return gradients.table().look_up({ids.data(), ids.size()}, check_signals); });
  return nb::make_tuple(to_tensor(std::move(rows)), generations);
}

void bind_table(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<Init>(module, "Init")
      .value("normal", Init::kNormal)
      .value("uniform", Init::kUniform)
      .value("zeros", Init::kZeros);
  nb::class_<Table>(module, "Table")
      .def("__reduce__", refuse_pickling)
      .def_prop_ro("schema", &Table::schema)
      .def_prop_ro("type", &Table::type)
      .def_prop_ro("relation", [](const Table& self) { return to_triple(self.relation()); })
      .def_prop_ro("connection", &Table::connection)
      .def_prop_ro("rows",
                   [](const Table& self) {
                     const std::shared_ptr<Connection> connection = self.connection();
                     const Schema& graph = connection->schema();
                     if (const auto& relation = self.relation())
                       return graph.relations[graph.find_relation(*relation)].id_count();
                     return graph.node_types[graph.find_node_type(self.type())].count;
                   })
      .def("read",
           [](const Table& self, const InputIds& ids) {
             return read_without_gil(ids,
                                     [&](auto span) { return self.read(span, check_signals); });
           })
      .def("write",
           [](const Table& self, const InputIds& ids, const InputArray& rows) {
             const ReleasedGil released;
             self.write({ids.data(), ids.size()}, to_array(rows), check_signals);
           })
      .def("export",
           [](const Table& self, const nb::bytes& path) {
             without_gil([&, file = to_string(path)] { self.export_to(file, check_signals); });
           })
      .def("drop", [](const Table& self) { self.drop(check_signals); }, WithoutGil());

  module.def(
      "open_table",
      [](Connection& connection, Text name, Text type, RelationIfAny relation,
         std::optional<std::vector<int64_t>> shape, Text dtype) {
        if (!dtype.empty() && !find_dtype(dtype)) refuse("a table cannot have the dtype {}", dtype);
        return Table(connection.shared_from_this(), name,
                     {std::move(shape), find_dtype(dtype), type, to_relation_if_given(relation)},
                     check_signals);
      },
      "connection"_a, "name"_a, "type"_a, "relation"_a.none(), "shape"_a.none(), "dtype"_a,
      WithoutGil());
  module.def(
      "open_embedding",
      [](Connection& connection, Text name, Text type, RelationIfAny relation, int64_t dim,
         Init init, double scale, std::optional<uint64_t> seed) {
        return Table(connection.shared_from_this(), name, dim,
                     {type, init, scale, seed, to_relation_if_given(relation)}, check_signals);
      },
      "connection"_a, "name"_a, "type"_a, "relation"_a.none(), "dim"_a, "init"_a, "scale"_a,
      "seed"_a.none(), WithoutGil());
}

void bind_job_tables(nb::module_& module) {
  using namespace nb::literals;
  module.def("list_tables", [](const Connection& connection) {
    return list_infos(without_gil([&] { return client::list_tables(connection, check_signals); }));
  });
  module.def(
      "drop_table",
      [](const Connection& connection, Text name, Text type, RelationIfAny relation) {
        return client::drop_table(connection, name,
                                  {.type = type, .relation = to_relation_if_given(relation)},
                                  check_signals);
      },
      "connection"_a, "name"_a, "type"_a, "relation"_a.none(), WithoutGil());
  module.def("save_tables", [](const Connection& connection, const nb::bytes& folder, Names names,
                               const nb::bytes& state) {
    return without_gil([&, path = to_string(folder), bytes = to_string(state)] {
      return client::save_tables(connection, path, names, bytes, check_signals).split_over_hosts;
    });
  });
  module.def("load_tables", [](const Connection& connection, const nb::bytes& folder, Names names,
                               bool init_missing) {
    const Checkpoint checkpoint = without_gil([&, path = to_string(folder)] {
      return client::load_tables(connection, path, names, check_signals,
                                 init_missing ? MissingRows::kInit : MissingRows::kError);
    });
    return nb::make_tuple(list_infos(checkpoint.tables), to_bytes(checkpoint.state));
  });
}

void bind_steps(nb::module_& module) {
  nb::class_<SgdOptions>(module, "Sgd").def(nb::init<double>());
  nb::class_<AdagradOptions>(module, "Adagrad").def(nb::init<double, double, double, double>());
  nb::class_<AdamOptions>(module, "Adam").def(nb::init<double, double, double, double>());
  nb::class_<RowAdagradOptions>(module, "RowAdagrad").def(nb::init<double, double, bool>());
  nb::class_<RowAdamOptions>(module, "RowAdam").def(nb::init<double, double, double, double>());
  module.def(
      "open_state",
      [](const Table& trained, const UpdateRule& rule) {
        return client::open_state(trained, rule, check_signals);
      },
      WithoutGil());
  nb::class_<Gradients>(module, "Gradients")
      .def(nb::init<Table>())
      .def("look_up", look_up_rows)
      .def("add", add_gradient)
      .def("clear", &Gradients::clear, WithoutGil());
  module.def("check_step_options", [](const UpdateRule& rule, const Ranks& ranks) {
    client::check_options(rule, to_options(ranks));
  });
  module.def("step", [](const std::vector<Update>& given, const Ranks& ranks) {
    std::vector<client::Update> updates;
    updates.reserve(given.size());
    for (const auto& [gradients, rule, state] : given) updates.push_back({gradients, rule, state});
    const ReleasedGil released;
    client::step(updates, to_options(ranks), check_signals);
  });
  module.def(
      "barrier",
      [](const Connection& connection, const Ranks& ranks, Text label) {
        client::barrier(connection, to_options(ranks), label, check_signals);
      },
      WithoutGil());
}

void bind_saved_jobs(nb::module_& module) {
  nb::class_<client::PendingSave>(module, "PendingSave")
      .def(
          "wait",
          [](const client::PendingSave& save) { return save.wait(check_signals).split_over_hosts; },
          WithoutGil());
  module.def("place_in_job", [](const Ranks& ranks) {
    const RankOptions options = to_options(ranks);
    const auto [rank, world_size] = client::rank_in_job(options.rank, options.world_size);
    return std::tuple(rank, world_size);
  });
  module.def("save_job", [](const Connection& connection, const nb::bytes& folder,
                            const nb::bytes& shared, const nb::bytes& own, const Ranks& ranks) {
    return without_gil(
        [&, path = to_string(folder), state = JobState{to_string(shared), to_string(own)}] {
          return client::save_job(connection, path, state, to_options(ranks), check_signals);
        });
  });
  module.def("resume_job",
             [](const Connection& connection, const nb::bytes& folder, bool init_missing,
                const Ranks& ranks) -> nb::object {
               const auto resumed = without_gil([&, path = to_string(folder)] {
                 return client::resume_job(connection, path, to_options(ranks),
                                           init_missing ? MissingRows::kInit : MissingRows::kError,
                                           check_signals);
               });
               if (!resumed) return nb::none();
               return nb::make_tuple(to_bytes(resumed->state.shared), to_bytes(resumed->state.own),
                                     resumed->saved_ranks);
             });
}

}  // namespace

void bind_tables(nb::module_& module) {
  bind_table(module);
  bind_job_tables(module);
  bind_steps(module);
  bind_saved_jobs(module);
}

}  // namespace graphfeed::python
