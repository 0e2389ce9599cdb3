#include "graphfeed/trainer_client/torch/gpu.h"

#include <ATen/Context.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

std::string resolve_device(const std::string& name) {
  if (!name.starts_with("cuda")) return name;
  if (!at::hasCUDA())
    refuse("device is {}, but this LibTorch has no CUDA, or finds no GPU or driver", quote(name));
  at::globalContext().lazyInitDevice(c10::kCUDA);
  return name == "cuda" ? c10::impl::VirtualGuardImpl(c10::kCUDA).getDevice().str() : name;
}

c10::Device receive(const client::BatchView& batch) {
  if (!batch.is_on_device()) return c10::kCPU;
  const c10::Device device(c10::kCUDA, static_cast<c10::DeviceIndex>(batch.device().index));
  batch.hand_to(c10::impl::VirtualGuardImpl(c10::kCUDA).getStream(device).native_handle());
  return device;
}

}  // namespace graphfeed
