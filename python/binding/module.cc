#include <system_error>

#include "binding.h"
#include "graphfeed/common/version.h"

NB_MODULE(_core, module) {
  using namespace graphfeed;
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      python::raise_in_python(error);
    } catch (const std::system_error& error) {
      python::raise_in_python(as_error(error));
    } catch (const std::length_error& error) {
      python::raise_in_python(as_error(error));
    } catch (const std::bad_alloc& error) {
      python::raise_in_python(as_error(error));
    }
  });
  // Batches in globals or in daemon threads rightly outlive the interpreter.
  nanobind::set_leak_warnings(false);
  python::park_threads_that_outlive_python();
  module.attr("__version__") = kVersion;
  python::bind_messages(module);
  python::bind_batches(module);
  python::bind_feeds(module);
  python::bind_client(module);
  python::bind_tables(module);
  python::bind_table_files(module);
  python::bind_partitioner(module);
  python::bind_spark_tables(module);
  python::bind_spark_folder(module);
}
