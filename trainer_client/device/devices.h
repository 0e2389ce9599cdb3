#pragma once

#include <memory>
#include <string>

#include "graphfeed/common/error.h"
#include "graphfeed/common/schema.h"
#include "graphfeed/proto/options.h"
#include "graphfeed/trainer_client/device/cuda/device.h"

namespace graphfeed::client {

// The GPU that "cuda" or "cuda:N" names, or null for "cpu". Only this loads any CUDA code.
std::shared_ptr<cuda::Device> open_device(const std::string& name,
                                          const v1::RegisterLoaderRequest& options);

// Whether a device would get any rows in 8 or 4 bits. An older server, which has none, would refuse
// a loader that asked for them.
bool has_quantized_nodes(const Schema& schema);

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
