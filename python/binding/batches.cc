#include <bit>

#include "binding.h"
#include "graphfeed/trainer_client/loader/batch_view.h"
#include "pyg_stores.h"

namespace graphfeed::python {
namespace {

using client::BatchView;

// Sorts a batch's tensors into the fields of Python's batch and hops. On a typed graph each field
// is a dict by node type or relation. With `defer`, the fields that are keyed by relation are only
// listed, and read_by_relation makes them on first use.
class BatchFields {
 public:
  BatchFields(const BatchView& batch, nb::list node_types, nb::list relations, bool defer)
      : batch_(batch),
        graph_(batch.schema()->graph),
        node_types_(std::move(node_types)),
        relations_(std::move(relations)),
        defer_(defer),
        hops_(batch.schema()->batch.hops) {}

  nb::tuple read() {
    const bool links = batch_.schema()->batch.links;
    for (nb::dict& hop : hops_) hop["edge_ids"] = nb::none();
    for (const TensorRole role : {TensorRole::kFeature, TensorRole::kEdgeFeature,
                                  links ? TensorRole::kLinkLabel : TensorRole::kLabel})
      if (!is_deferred(role)) add_empty_dicts(role);
    std::optional<TensorRole> last_deferred;
    for (const TensorKey key : batch_.keys()) {
      if (key.role == last_deferred) continue;
      if (is_deferred(key.role)) {
        const TensorKind& kind = kind_of(key.role);
        deferred_.append(
            nb::make_tuple(kind.name, static_cast<uint32_t>(key.role), kind.is_by_hop()));
        last_deferred = key.role;
        continue;
      }
      if (key.role == TensorRole::kNodeCounts) {
        add_counts(key);
        continue;
      }
      nb::object tensor =
          to_tensor(batch_.tensor(key), batch_.device().kind, batch_.device().index);
      if (batch_.needs_copy(key)) tensor = tensor.attr("clone")();
      if (const Array* copy = batch_.host_copy(key))
        host_copies_.append(nb::make_tuple(tensor, to_tensor(*copy)));
      const FeatureSchema* feature = feature_of(graph_, key);
      if (feature) {
        const nb::object field = record_of(key)[kind_of(key.role).name];
        (graph_.typed ? nb::object(field[owner_of(key)]) : field)[nb::cast(feature->name)] = tensor;
      } else {
        put(record_of(key), kind_of(key.role).name, key, tensor);
      }
      if (links && key.role == TensorRole::kNodeIds)
        put(fields_, "seed_index", key, tensor.attr("new_empty")(0));
    }
    return nb::make_tuple(fields_, hops_, host_copies_, deferred_);
  }

 private:
  bool is_deferred(TensorRole role) const { return defer_ && !kind_of(role).is_by_node_type(); }

  const nb::list& owners_of(TensorRole role) const {
    return kind_of(role).is_by_node_type() ? node_types_ : relations_;
  }

  nb::object owner_of(TensorKey key) const {
    require_of_batch(key.owner < owners_of(key.role).size(),
                     "it has a type that the graph does not");
    return owners_of(key.role)[key.owner];
  }

  nb::dict& record_of(TensorKey key) {
    if (!kind_of(key.role).is_by_hop()) return fields_;
    require_of_batch(key.hop < hops_.size(), "it has a hop that its loader does not");
    return hops_[key.hop];
  }

  void put(nb::dict& record, const char* field, TensorKey key, const nb::object& value) const {
    if (!graph_.typed) {
      record[field] = value;
      return;
    }
    if (!record.contains(field) || record[field].is_none()) record[field] = nb::dict();
    record[field][owner_of(key)] = value;
  }

  // Gives every type or relation a dict of features, even if it has no features.
  void add_empty_dicts(TensorRole role) {
    const size_t hops = role == TensorRole::kEdgeFeature ? hops_.size() : 1;
    for (TensorKey key{role}; key.hop < hops; ++key.hop) {
      for (key.owner = 0; key.owner < owners_of(role).size(); ++key.owner)
        put(record_of(key), kind_of(role).name, key, nb::dict());
    }
  }

  void add_counts(TensorKey key) {
    const Array array = batch_.view(key);
    const auto counts = array.values<int64_t>();
    require_of_batch(counts.size() == hops_.size() + 1, "its node counts do not fit its hops");
    for (size_t hop = 0; hop < hops_.size(); ++hop) {
      put(hops_[hop], "num_dst", key, nb::int_(counts[hop]));
      put(hops_[hop], "num_src", key, nb::int_(counts[hop + 1]));
    }
  }

  const BatchView& batch_;
  const Schema& graph_;
  const nb::list node_types_;
  const nb::list relations_;
  const bool defer_;
  nb::dict fields_;
  std::vector<nb::dict> hops_;
  nb::list host_copies_;
  nb::list deferred_;
};

// Makes one deferred field of a batch on the host, for all relations or only those of its links.
nb::dict read_by_relation(const BatchView& batch, uint32_t role_number, uint32_t hop,
                          const nb::list& relations, bool only_seeds) {
  const auto role = static_cast<TensorRole>(role_number);
  const auto& [graph, contents] = *batch.schema();
  std::vector<bool> is_wanted(relations.size(), !only_seeds);
  for (const uint32_t relation : contents.seed_relations) is_wanted.at(relation) = true;

  nb::dict field;
  const bool is_by_name = kind_of(role).values == TensorKind::Values::kFeature;
  for (size_t relation = 0; is_by_name && relation < is_wanted.size(); ++relation) {
    if (is_wanted[relation]) field[relations[relation]] = nb::dict();
  }
  for (const TensorKey key : batch.keys(role)) {
    require_of_batch(key.owner < is_wanted.size(), "it has a type that the graph does not");
    if (key.hop != hop || !is_wanted[key.owner]) continue;
    const nb::object relation = relations[key.owner];
    const nb::object tensor = to_tensor(batch.tensor(key));
    if (is_by_name) {
      field[relation][nb::cast(feature_of(graph, key)->name)] = tensor;
    } else {
      field[relation] = tensor;
    }
  }
  return field;
}

}  // namespace

void bind_batches(nb::module_& module) {
  nb::class_<BatchView>(module, "BatchView")
      .def_prop_ro("header",
                   [](const BatchView& batch) {
                     const BatchHeader& header = batch.header();
                     return nb::make_tuple(header.epoch, header.step, header.global_size,
                                           batch.schema()->batch.blocks ? "blocks" : "subgraph");
                   })
      .def_prop_ro("thinned_to",
                   [](const BatchView& batch) {
                     return batch.header().thinned ? std::optional(batch.header().thinned - 1)
                                                   : std::nullopt;
                   })
      .def_prop_ro("has_visits",
                   [](const BatchView& batch) { return batch.schema()->batch.visits; })
      .def_prop_ro("seed_relations",
                   [](const BatchView& batch) { return batch.schema()->batch.seed_relations; })
      .def_prop_ro("gpu",
                   [](const BatchView& batch) {
                     return batch.is_on_device() ? std::optional(batch.device().index)
                                                 : std::nullopt;
                   })
      .def("hand_to", [](const BatchView& batch,
                         uintptr_t stream) { batch.hand_to(std::bit_cast<void*>(stream)); })
      .def("fields",
           [](const BatchView& batch, nb::list node_types, nb::list relations, bool defer) {
             return BatchFields(batch, std::move(node_types), std::move(relations), defer).read();
           })
      .def("by_relation", read_by_relation)
      .def("pyg_edges", join_hops_for_pyg)
      .def("pyg_links", join_negatives_for_pyg)
      // For tests that compare whole batches.
      .def("to_bytes", [](const BatchView& batch) {
        return nb::bytes(batch.bytes().data(), batch.bytes().size());
      });
}

}  // namespace graphfeed::python
