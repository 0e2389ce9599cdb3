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

// Runs a call into Python through the C API. nanobind's calls are avoided because unwinding them
// would drop references without the GIL.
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

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  return {static_cast<uint8_t>(kCodes[static_cast<size_t>(kind_of(dtype))]),
          static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

// DLPack's DLManagedTensor.
struct ManagedTensor {
  nb::dlpack::dltensor tensor;
  void* context = nullptr;
  void (*deleter)(ManagedTensor*) = nullptr;
};

struct ExportedArray {
  ManagedTensor managed;
  Array array;
  std::vector<int64_t> strides;
};

// A batch may have thousands of tensors. Unlike nanobind's capsules, this one makes no other Python
// object, and its tensor is freed without the GIL.
nb::capsule to_capsule(Array array) {
  auto exported = std::make_unique<ExportedArray>();
  exported->array = std::move(array);
  auto& [managed, held, strides] = *exported;
  strides.assign(held.shape.size(), 1);
  for (size_t axis = strides.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * held.shape[axis - 1];
  managed.tensor.data = const_cast<std::byte*>(held.data);
  managed.tensor.device = {nb::device::cpu::value, 0};
  managed.tensor.ndim = static_cast<int32_t>(strides.size());
  managed.tensor.dtype = dlpack_dtype(held.dtype);
  managed.tensor.shape = held.shape.data();
  managed.tensor.strides = strides.data();
  managed.deleter = [](ManagedTensor* self) { delete static_cast<ExportedArray*>(self->context); };

  // A consumer that takes the tensor renames the capsule, and must then call the deleter itself.
  PyObject* capsule = PyCapsule_New(&managed, "dltensor", [](PyObject* self) {
    if (!PyCapsule_IsValid(self, "dltensor")) return;
    auto* untaken = static_cast<ManagedTensor*>(PyCapsule_GetPointer(self, "dltensor"));
    untaken->deleter(untaken);
  });
  if (!capsule) throw nb::python_error();
  managed.context = exported.release();
  return nb::steal<nb::capsule>(capsule);
}

// On the host there is no stream to agree on, so a bare capsule will do.
nb::object to_host_tensor(Array array) {
  static nb::handle from_dlpack;
  if (!from_dlpack) {
    // torch.from_dlpack passes a capsule on to this C function. Calling it directly avoids Python
    // frames, in which the garbage collector would run again and again for a large batch.
    const nb::object torch = nb::module_::import_("torch");
    from_dlpack =
        nb::getattr(torch.attr("_C"), "_from_dlpack", torch.attr("from_dlpack")).release();
  }
  const nb::capsule capsule = to_capsule(std::move(array));
  return result_of(
      [&] { return PyObject_CallFunctionObjArgs(from_dlpack.ptr(), capsule.ptr(), nullptr); });
}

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
  if (device_kind == nb::device::cpu::value) return to_host_tensor(std::move(array));
  using Owner = std::shared_ptr<const void>;
  const nb::capsule owner(new Owner(std::move(array.owner)),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const std::vector<size_t> shape(array.shape.begin(), array.shape.end());
  return nb::cast(nb::ndarray<nb::pytorch>(const_cast<std::byte*>(array.data), shape.size(),
                                           shape.data(), owner, nullptr, dlpack_dtype(array.dtype),
                                           device_kind, device_index));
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
