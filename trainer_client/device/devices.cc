#include "graphfeed/trainer_client/device/devices.h"

#include <cstdlib>
#include <filesystem>

#include "graphfeed/common/number_from.h"
#include "graphfeed/common/os/module.h"
#include "graphfeed/common/os/programs.h"
#include "graphfeed/common/text.h"

namespace graphfeed::client {
namespace {

int index_in(const std::string& name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cuda") return 0;
  const int index =
      name.starts_with(kPrefix) ? number_from<int>(name.substr(kPrefix.size())).value_or(-1) : -1;
  if (index < 0) {
    refuse(R"(device is {} (valid: "cpu", "cuda" or "cuda:N"))", quote(name));
  }
  return index;
}

std::string find_cuda_module() {
  if (const char* given = std::getenv("GRAPHFEED_CUDA_MODULE"); given && *given) {
    const std::string path = std::filesystem::absolute(given);
    if (std::error_code unreadable; !std::filesystem::is_regular_file(path, unreadable)) {
      refuse(
          "GRAPHFEED_CUDA_MODULE names {}, which is not a file; give the path of a "
          "graphfeed-cuda.so, or unset it",
          quote(path));
    }
    return path;
  }
  try {
    return find_program("graphfeed-cuda.so");
  } catch (const Error& error) {
    refuse("this Graphfeed was built without nvcc, or its installation is incomplete: {}",
           error.what());
  }
}

// Call it once the module has loaded.
int interface_version_of(const std::string& module) {
  try {
    return reinterpret_cast<decltype(&graphfeed_interface_version)>(
        find_in_module(module.c_str(), "graphfeed_interface_version"))();
  } catch (const Error&) {
    return 1;  // Modules of the first interface lack this function.
  }
}

}  // namespace

bool has_quantized_nodes(const Schema& schema) {
  for (const NodeTypeSchema& type : schema.node_types) {
    for (const FeatureSchema& feature : type.features) {
      if (feature.quantization) return true;
    }
  }
  return false;
}

std::shared_ptr<cuda::Device> open_device(const std::string& name,
                                          const v1::RegisterLoaderRequest& options) {
  const std::string label = label_of(options);
  if (name == "cpu") {
    if (options.device_cache_bytes() == 0 && !options.widen()) return nullptr;
    refuse(R"({}: device_cache and widen need the device "cuda")", label);
  }
  const int index = within(label, [&] { return index_in(name); });
  return within(label + ": device " + quote(name), [&] {
    const std::string module = find_cuda_module();
    const auto open = reinterpret_cast<decltype(&graphfeed_open_device)>(
        find_in_module(module.c_str(), "graphfeed_open_device"));
    if (interface_version_of(module) != cuda::kInterfaceVersion)
      refuse("{} is of another version of Graphfeed; build it again from this one", quote(module));
    return std::shared_ptr<cuda::Device>(with_device_errors([&] { return open(index); }));
  });
}

}  // namespace graphfeed::client
