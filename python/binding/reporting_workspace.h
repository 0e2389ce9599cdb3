#pragma once

#include <chrono>

#include "binding.h"
#include "graphfeed/partitioner/workspace.h"

namespace graphfeed::python {

// A workspace that collects warnings and notes, and lets Python's signal handlers run. It must be
// used without the GIL.
class ReportingWorkspace : public Workspace {
 public:
  ReportingWorkspace(const std::string& folder, std::optional<uint64_t> memory,
                     std::optional<std::string> scratch = std::nullopt)
      : Workspace(folder,
                  {.memory = memory,
                   .scratch = std::move(scratch),
                   .check = [this] { check(); },
                   .on_note = [this](const std::string& line) { notes.push_back(line); },
                   .on_warning = [this](const std::string& line) { warnings.push_back(line); }}) {}
  ReportingWorkspace(const ReportingWorkspace&) = delete;
  ReportingWorkspace& operator=(const ReportingWorkspace&) = delete;

  std::vector<std::string> warnings;
  std::vector<std::string> notes;

 private:
  // Taking the GIL can mean waiting for another thread, which is too slow to do for every block of
  // rows.
  void check() {
    if (std::chrono::steady_clock::now() < next_check_) return;
    check_signals();
    next_check_ = std::chrono::steady_clock::now() + kInterruptPeriod;
  }

  std::chrono::steady_clock::time_point next_check_;
};

inline nb::bytes read_as_bytes(const Rows& rows) {
  const auto size = static_cast<Py_ssize_t>(rows.count() * rows.row_bytes());
  auto bytes = nb::steal<nb::bytes>(PyBytes_FromStringAndSize(nullptr, size));
  if (!bytes.is_valid()) throw nb::python_error();
  char* const out = PyBytes_AsString(bytes.ptr());
  without_gil([&] { rows.read(0, rows.count(), out); });
  return bytes;
}

template <typename Values>
nb::bytes copy_as_bytes(const Values& values) {
  return nb::bytes(values.data(), std::span(values).size_bytes());
}

// Like to_array(), this does not copy.
template <typename T>
std::span<const T> values_of(const InputArray& array) {
  return to_array(array).values<T>();
}

}  // namespace graphfeed::python
