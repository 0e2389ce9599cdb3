#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "graphfeed/common/array.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/schema.h"

namespace google::protobuf {
class Message;
}

namespace graphfeed::python {

namespace nb = nanobind;

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using InputIds = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using RelationTuple = std::tuple<std::string, std::string, std::string>;

// Does not copy. The caller's argument must keep the memory alive.
Array to_array(const InputArray& array);
// Converts through DLPack, so it works with whichever PyTorch is installed.
nb::object to_tensor(Array array, int32_t device_kind = nb::device::cpu::value,
                     int32_t device_index = 0);
// For paths, which need not be UTF-8.
inline std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
RelationName to_relation(const RelationTuple& name);

// Releases the GIL for a scope. nanobind's guards abort the process when a daemon thread wants the
// GIL back during exit. With this guard, that thread sleeps until the process ends.
class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* thread_;
};

// Takes the GIL back within a ReleasedGil's scope, for a call into Python.
class RegainedGil {
 public:
  RegainedGil();
  RegainedGil(const RegainedGil&) = delete;
  RegainedGil& operator=(const RegainedGil&) = delete;
  ~RegainedGil();
};

// Calls a Python method. A daemon thread that is inside it during exit sleeps there, as it would in
// a ReleasedGil.
nb::object call_method(nb::handle object, const char* name);

using WithoutGil = nb::call_guard<ReleasedGil>;

template <typename Action>
auto without_gil(const Action& action) {
  const ReleasedGil released;
  return action();
}

template <typename Read>
nb::object read_without_gil(const InputIds& ids, Read read) {
  return to_tensor(without_gil([&] { return read(std::span(ids.data(), ids.size())); }));
}

// Python before 3.14 unwinds a daemon thread that wants the GIL during exit, which aborts the
// process if the thread is making or dropping a tensor. This installs a handler that makes such a
// thread sleep instead, if it has used Graphfeed.
void park_threads_that_outlive_python();

// The InterruptCheck for code under a ReleasedGil. It lets Python's signal handlers run.
void check_signals();

void raise_in_python(const Error& error);

// The __reduce__ of classes that are handles to something on a server.
void refuse_pickling(nb::handle object);

// Fills a message from a dict keyed by field name. Enum values are given by name, and bytes as a
// string or an array.
void fill_message(nb::handle fields, google::protobuf::Message& message);

template <typename Message>
Message to_message(nb::handle fields) {
  Message message;
  fill_message(fields, message);
  return message;
}

void bind_messages(nb::module_& module);
void bind_batches(nb::module_& module);
void bind_feeds(nb::module_& module);
void bind_client(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_table_files(nb::module_& module);
void bind_partitioner(nb::module_& module);
void bind_spark_tables(nb::module_& module);
void bind_spark_folder(nb::module_& module);

}  // namespace graphfeed::python
