#include <cxxabi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <exception>

#include "binding.h"

namespace graphfeed::python {
namespace {

using Code = nb::dlpack::dtype_code;

// In the order of DTypeKind.
constexpr std::array kCodes{Code::Bool, Code::Int, Code::UInt, Code::Float, Code::Bfloat};

template <typename Action>
auto parked_at_exit(const Action& action) {
  try {
    return action();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

// Of a call of Python code. Unwinding nanobind's own calls would drop references without the GIL.
template <typename Call>
nb::object result_of(const Call& call) {
  PyObject* result = parked_at_exit(call);
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

void take_gil(PyThreadState* thread) {
  parked_at_exit([&] { PyEval_RestoreThread(thread); });
}

thread_local PyThreadState* released_thread = nullptr;

}  // namespace

void park_threads_that_outlive_python() {
  static const std::terminate_handler kPrevious = std::set_terminate([] {
    while (released_thread && !Py_IsInitialized() && syscall(SYS_gettid) != getpid()) pause();
    kPrevious();
  });
}

ReleasedGil::ReleasedGil() : thread_(PyEval_SaveThread()) { released_thread = thread_; }

ReleasedGil::~ReleasedGil() { take_gil(thread_); }

RegainedGil::RegainedGil() { take_gil(released_thread); }

RegainedGil::~RegainedGil() { PyEval_SaveThread(); }

nb::object call_method(nb::handle object, const char* name) {
  return result_of([&] { return PyObject_CallMethod(object.ptr(), name, nullptr); });
}

Array to_array(const InputArray& array) {
  for (size_t kind = 0; kind < kCodes.size(); ++kind) {
    if (array.dtype().code != static_cast<uint8_t>(kCodes[kind])) continue;
    if (const auto dtype = find_dtype(static_cast<DTypeKind>(kind), array.dtype().bits / 8)) {
      return {*dtype,
              {array.shape_ptr(), array.shape_ptr() + array.ndim()},
              static_cast<const std::byte*>(array.data())};
    }
  }
  refuse("an array has an unsupported dtype");
}

nb::object to_tensor(Array array, int32_t device_kind, int32_t device_index) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule owner(new Owner(std::move(array.owner)),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const std::vector<size_t> shape(array.shape.begin(), array.shape.end());
  const nb::dlpack::dtype dtype{
      static_cast<uint8_t>(kCodes[static_cast<size_t>(kind_of(array.dtype))]),
      static_cast<uint8_t>(8 * size_of(array.dtype)), 1};
  const nb::ndarray<> exported(const_cast<std::byte*>(array.data), shape.size(), shape.data(),
                               owner, nullptr, dtype, device_kind, device_index);
  if (device_kind != nb::device::cpu::value) return nb::cast(nb::ndarray<nb::pytorch>(exported));
  // On the host there is no stream to agree on, and a bare capsule takes half the time.
  static nb::handle from_dlpack;
  if (!from_dlpack)
    from_dlpack = nb::object(nb::module_::import_("torch").attr("from_dlpack")).release();
  const nb::object capsule = nb::cast(exported);
  return result_of(
      [&] { return PyObject_CallFunctionObjArgs(from_dlpack.ptr(), capsule.ptr(), nullptr); });
}

RelationName to_relation(const RelationTuple& name) {
  return std::make_from_tuple<RelationName>(name);
}

void check_signals() {
  const RegainedGil regained;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void refuse_pickling(nb::handle) {
  nb::module_::import_("graphfeed.errors").attr("_refuse_pickling")();
}

void raise_in_python(const Error& error) {
  // In the order of ErrorCode.
  constexpr std::array kClasses{"InvalidArgumentError",
                                "UnknownLoaderError",
                                "DamagedDataError",
                                "ResourceExhaustedError",
                                "UnavailableError",
                                "OperatingSystemError",
                                "Error",
                                "AccessDeniedError",
                                "TableLostError"};
  const nb::object type =
      nb::module_::import_("graphfeed.errors").attr(kClasses.at(static_cast<size_t>(error.code())));
  // A message may quote a path or a line that is not UTF-8.
  const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
  PyErr_SetObject(type.ptr(),
                  nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "replace")).ptr());
}

}  // namespace graphfeed::python
