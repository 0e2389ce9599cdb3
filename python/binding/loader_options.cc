#include "binding.h"
#include "graphfeed/trainer_client/options.h"

namespace graphfeed::python {
namespace {

using Text = const std::string&;

template <typename T>
std::vector<T> to_vector(
    const nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>& array) {
  return {array.data(), array.data() + array.size()};
}

void bind_choices(nb::module_& module) {
  nb::enum_<Layout>(module, "Layout")
      .value("subgraph", Layout::kSubgraph)
      .value("blocks", Layout::kBlocks);
  nb::enum_<SeedSplit>(module, "Split")
      .value("local", SeedSplit::kLocal)
      .value("global", SeedSplit::kGlobal)
      .value("none", SeedSplit::kNone);
  nb::enum_<Transport>(module, "Transport")
      .value("auto", Transport::kAuto)
      .value("shm", Transport::kShm)
      .value("grpc", Transport::kGrpc);
  nb::enum_<SamplingStrategy>(module, "Strategy")
      .value("uniform", SamplingStrategy::kUniform)
      .value("latest", SamplingStrategy::kLatest)
      .value("labor", SamplingStrategy::kLabor);
  nb::enum_<NegativeMode>(module, "NegativeMode")
      .value("uniform", NegativeMode::kUniform)
      .value("shared", NegativeMode::kShared)
      .value("in_batch", NegativeMode::kInBatch)
      .value("local", NegativeMode::kLocal)
      .value("given", NegativeMode::kGiven);
  nb::enum_<Oversize>(module, "Oversize")
      .value("error", Oversize::kError)
      .value("thin", Oversize::kThin);
  nb::enum_<Exclude>(module, "Exclude")
      .value("both", Exclude::kBoth)
      .value("target", Exclude::kTarget)
      .value("none", Exclude::kNone);
}

// New seeds are all of their type's or relation's, until they are set.
template <typename Seeds, auto kChoice>
nb::class_<Seeds> bind_seeds(nb::module_& module, const char* name) {
  return nb::class_<Seeds>(module, name)
      .def("set_ids", [](Seeds& seeds, const InputIds& ids) { seeds.*kChoice = to_vector(ids); })
      .def("set_mask", [](Seeds& seeds, Text mask) { seeds.*kChoice = mask; })
      .def("set_integer_times",
           [](Seeds& seeds, const InputIds& times) { seeds.times = to_vector(times); })
      .def("set_float_times",
           [](Seeds& seeds,
              const nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>& times) {
             seeds.times = to_vector(times);
           });
}

template <typename Options>
nb::class_<Options> bind_shared_options(nb::module_& module, const char* name) {
  return nb::class_<Options>(module, name)
      .def(nb::init<>())
      .def_rw("fanouts", &Options::fanouts)
      .def("add_fanouts",
           [](Options& options, const RelationTuple& relation, std::vector<int64_t> fanouts) {
             options.relation_fanouts[to_relation(relation)] = std::move(fanouts);
           })
      .def("add_feature", [](Options& options, Text type,
                             Text feature) { options.features.emplace_back(type, feature); })
      .def("add_edge_feature",
           [](Options& options, const RelationTuple& relation, Text feature) {
             options.edge_features.emplace_back(to_relation(relation), feature);
           })
      .def(
          "add_expectation",
          [](Options& options, const RelationTuple& owner, Text feature, Text dtype,
             const std::optional<std::vector<int64_t>>& row_shape) {
            if (!dtype.empty() && !find_dtype(dtype))
              refuse("expect: no feature can have the dtype {}", dtype);
            options.expect.push_back({feature, find_dtype(dtype), row_shape, to_relation(owner)});
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_rw("max_batch_bytes", &Options::max_batch_bytes)
      .def_rw("on_oversize", &Options::on_oversize)
      .def_rw("device", &Options::device)
      .def_rw("device_cache", &Options::device_cache)
      .def_rw("widen", &Options::widen)
      .def_rw("batch_size", &Options::batch_size)
      .def_rw("layout", &Options::layout)
      .def_rw("edge_ids", &Options::edge_ids)
      .def_rw("replace", &Options::replace)
      .def_rw("shuffle", &Options::shuffle)
      .def_rw("seed", &Options::seed)
      .def_rw("drop_last", &Options::drop_last)
      .def_rw("rank", &Options::rank)
      .def_rw("world_size", &Options::world_size)
      .def_rw("split", &Options::split)
      .def_rw("name", &Options::name)
      .def_rw("prefetch", &Options::prefetch)
      .def_rw("transport", &Options::transport)
      .def_rw("edge_mask", &Options::edge_mask)
      .def_rw("weight", &Options::weight)
      .def_rw("time", &Options::time)
      .def_rw("strict_time", &Options::strict_time)
      .def_rw("strategy", &Options::strategy);
}

}  // namespace

void bind_loader_options(nb::module_& module) {
  bind_choices(module);
  bind_seeds<NodeSeeds, &NodeSeeds::nodes>(module, "NodeSeeds")
      .def("__init__", [](NodeSeeds* seeds, Text type) { new (seeds) NodeSeeds{All(), type}; });
  bind_seeds<LinkSeeds, &LinkSeeds::links>(module, "LinkSeeds")
      .def("__init__",
           [](LinkSeeds* seeds, const RelationTuple& relation) {
             new (seeds) LinkSeeds{All(), to_relation(relation)};
           })
      .def("set_pairs",
           [](LinkSeeds& seeds, const InputIds& sources, const InputIds& destinations) {
             seeds.links = Pairs{to_vector(sources), to_vector(destinations)};
           })
      .def("set_negatives",
           [](LinkSeeds& seeds, const InputIds& ids) { seeds.negatives = to_vector(ids); });

  bind_shared_options<NodeLoaderOptions>(module, "NodeLoaderOptions")
      .def("add_label", [](NodeLoaderOptions& options, Text type, Text name) {
        options.labels.emplace_back(type, name);
      });
  using Options = LinkLoaderOptions;
  bind_shared_options<Options>(module, "LinkLoaderOptions")
      .def("add_label", [](Options& options, const RelationTuple& relation,
                           Text name) { options.labels.emplace_back(to_relation(relation), name); })
      .def("set_negatives", [](Options& options, int64_t k, NegativeMode mode,
                               bool strict) { options.negatives = {k, mode, strict}; })
      .def("add_reverse",
           [](Options& options, const RelationTuple& relation, const RelationTuple& reverse) {
             options.reverse[to_relation(relation)] = to_relation(reverse);
           })
      .def_rw("exclude", &Options::exclude);
}

}  // namespace graphfeed::python
