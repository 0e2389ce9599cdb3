#include "binding.h"
#include "graphfeed/proto/graphfeed.pb.h"
#include "graphfeed/trainer_client/loader/request_stream.h"

namespace graphfeed::python {
namespace {

using client::Feed;
using client::Pass;
using client::RequestStream;
using client::SamplerFeed;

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
  fields["reused_rows"] = stats.reused_rows;
  fields["memory_rows"] = stats.memory_rows;
  fields["disk_rows"] = stats.disk_rows;
  fields["disk_reads"] = stats.disk_reads;
  fields["disk_bytes"] = stats.disk_bytes;
  fields["advised_feature_memory"] = stats.advised_feature_memory;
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

// Lists each loaded feature or label as (the batch's field, its type or relation, its schema).
nb::list list_loaded(const Feed& feed) {
  const auto& [graph, batch] = feed.schema();
  nb::list loaded;
  for (const TensorKey key : list_loaded_features(graph, batch)) {
    FeatureSchema feature = *feature_of(graph, key);
    if (key.role == TensorRole::kFeature) feature.dtype = batch.delivered_dtype(feature.dtype);
    loaded.append(nb::make_tuple(kind_of(key.role).name, key.owner, feature));
  }
  return loaded;
}

// Python runs signal handlers only in Python frames. This __next__ has none between advancing the
// step and returning the batch, so Ctrl-C cannot lose a batch.
struct UnbrokenIterator {
  static nb::object next(nb::handle self) {
    const nb::object lock = self.attr("_lock");
    call_method(lock, "acquire");
    try {
      nb::object batch = call_method(self, "_current");
      call_method(self, "_advance");
      call_method(lock, "release");
      return batch;
    } catch (...) {
      call_method(lock, "release");
      throw;
    }
  }
};

void bind_loader(nb::module_& module) {
  const nb::class_<Pass> pass(module, "Pass");
  nb::class_<Feed>(module, "Feed")
      .def("__reduce__", refuse_pickling)
      .def_prop_ro("label", &Feed::label)
      .def_prop_ro("warnings", &Feed::warnings)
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
      .def("advance", &Feed::advance)
      .def(
          "current", [](Feed& feed, Pass& at) { return feed.current(at, check_signals); },
          WithoutGil())
      .def(
          "batch",
          [](Feed& feed, uint64_t epoch, uint64_t step) {
            return feed.batch(epoch, step, check_signals);
          },
          WithoutGil())
      .def("close", &Feed::close, WithoutGil());
}

void bind_sampler(nb::module_& module) {
  nb::class_<SamplerFeed>(module, "SamplerFeed")
      .def("__reduce__", refuse_pickling)
      .def_prop_ro("label", &SamplerFeed::label)
      .def_prop_ro("warnings", &SamplerFeed::warnings)
      .def_prop_ro("shares_memory", &SamplerFeed::shares_memory)
      .def("sample",
           [](SamplerFeed& feed, const nb::dict& request) {
             auto message = to_message<v1::BatchRequest>(request);
             return without_gil([&] { return feed.sample(std::move(message), check_signals); });
           })
      .def("close", &SamplerFeed::close, WithoutGil());
  nb::class_<RequestStream>(module, "RequestStream")
      .def(nb::init<std::shared_ptr<SamplerFeed>, uint64_t, uint64_t>())
      .def_prop_ro("has_room", &RequestStream::has_room)
      .def_prop_ro("is_empty", &RequestStream::is_empty)
      .def_prop_ro("front_step", &RequestStream::front_step)
      .def_prop_ro("next_step", &RequestStream::next_step)
      .def("push",
           [](RequestStream& stream, const nb::dict& request) {
             stream.push(to_message<v1::BatchRequest>(request));
           })
      .def("push_gap", &RequestStream::push_gap)
      .def(
          "front", [](RequestStream& stream) { return stream.front(check_signals); }, WithoutGil())
      .def("pop", &RequestStream::pop)
      .def("pop_if_at_fault", &RequestStream::pop_if_at_fault)
      .def("close", &RequestStream::close, WithoutGil());
}

}  // namespace

void bind_feeds(nb::module_& module) {
  nb::enum_<Transport>(module, "Transport")
      .value("auto", Transport::kAuto)
      .value("shm", Transport::kShm)
      .value("grpc", Transport::kGrpc);
  nb::class_<client::ClientOptions>(module, "ClientOptions")
      .def(nb::init<Transport, std::string, std::optional<int64_t>, std::optional<int64_t>>(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def_ro("device", &client::ClientOptions::device);
  nb::class_<UnbrokenIterator>(module, "UnbrokenIterator")
      .def(nb::init<>())
      .def("__next__", UnbrokenIterator::next);
  bind_loader(module);
  bind_sampler(module);
}

}  // namespace graphfeed::python
