#pragma once

#include <memory>
#include <string>

#include "graphfeed/common/error.h"
#include "graphfeed/common/schema.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/trainer_client/device/cuda/device.h"

namespace graphfeed::client {

// Opens the GPU that "cuda" or "cuda:N" names, or returns null for "cpu". No CUDA code is loaded
// anywhere else.
std::shared_ptr<cuda::Device> open_device(const std::string& name,
                                          const v1::RegisterLoaderRequest& options);

// Whether any node feature is stored in 8 or 4 bits. A loader asks for quantised rows only if so,
// because a server of an older release, which has no such features, would reject the option.
bool has_quantized_nodes(const Schema& schema);

// Runs `action`, and converts a DeviceError to a graphfeed::Error.
template <typename Action>
auto with_device_errors(Action action) {
  try {
    return action();
  } catch (const cuda::DeviceError& error) {
    using Cause = cuda::DeviceError::Cause;
    throw Error(error.cause() == Cause::kNoDevice   ? ErrorCode::kInvalidArgument
                : error.cause() == Cause::kNoMemory ? ErrorCode::kResourceExhausted
                                                    : ErrorCode::kOperatingSystem,
                error.what());
  }
}

}  // namespace graphfeed::client
