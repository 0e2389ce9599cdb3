#include "simulated_device.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace graphfeed::cuda {
namespace {

using Ranges = std::map<const std::byte*, uint64_t>;

constexpr int32_t kDlpackCpu = 1;
constexpr std::align_val_t kAlignment{256};

void require(bool holds, const char* complaint) {
  if (holds) return;
  std::fprintf(stderr, "CUDA would refuse this: %s\n", complaint);
  std::abort();
}

bool overlaps(const Ranges& ranges, const std::byte* start, uint64_t bytes) {
  const auto after = ranges.lower_bound(start + bytes);
  return after != ranges.begin() && std::prev(after)->first + std::prev(after)->second > start;
}

bool lies_within_one(const Ranges& ranges, const std::byte* start, uint64_t bytes) {
  const auto after = ranges.upper_bound(start);
  return after != ranges.begin() &&
         start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

std::atomic_ref<uint64_t> other_threads() {
  return std::atomic_ref(SimulatedGpu::instance().counts.other_threads);
}

struct CountedThread {
  CountedThread() { ++other_threads(); }
  ~CountedThread() { --other_threads(); }
};

void count_this_thread() {
  if (gettid() == getpid()) return;
  thread_local const CountedThread kCounted;
}

// CUDA's runtime is torn down by an exit handler, which it registers when it is first used.
void tear_down_at_exit() {
  static const pid_t kProcess = getpid();
  [[maybe_unused]] static const int kRegistered = std::atexit([] {
    require(getpid() != kProcess || other_threads() == 0, "a thread still uses it at exit");
  });
}

}  // namespace

SimulatedGpu& SimulatedGpu::instance() {
  // Tensors may outlive static objects.
  static auto* const kGpu = new SimulatedGpu;
  return *kGpu;
}

Stream SimulatedGpu::create_stream() {
  const std::lock_guard lock(mutex_);
  return &stream_names_.emplace_back();
}

void SimulatedGpu::enqueue(Stream stream, std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  stream ? queues_[stream].waiting.push_back(std::move(work)) : work();
}

void SimulatedGpu::run_to(const Mark& mark) {
  for (Queue& queue = queues_[mark.stream]; queue.done < mark.position; ++queue.done) {
    queue.waiting.front()();
    queue.waiting.pop_front();
  }
}

class SimulatedDevice final : public Device {
 public:
  int32_t kind() const override { return kDlpackCpu; }
  int32_t index() const override { return 0; }

  std::byte* allocate(uint64_t bytes) override {
    const std::lock_guard lock(gpu_.mutex_);
    if (bytes > free_bytes()) return nullptr;
    auto* memory = static_cast<std::byte*>(::operator new(bytes, kAlignment));
    std::fill_n(memory, bytes, std::byte{0xaa});
    ++gpu_.counts.allocations;
    gpu_.counts.allocated_bytes += gpu_.allocated_[memory] = bytes;
    return memory;
  }

  void free(std::byte* memory) noexcept override {
    const std::lock_guard lock(gpu_.mutex_);
    const uint64_t bytes = gpu_.allocated_.extract(memory).mapped();
    std::fill_n(memory, bytes, std::byte{0xdd});
    gpu_.counts.allocated_bytes -= bytes;
    ::operator delete(memory, kAlignment);
  }

  uint64_t free_bytes() override {
    const std::lock_guard lock(gpu_.mutex_);
    return gpu_.counts.capacity - gpu_.counts.allocated_bytes;
  }

  std::string lock(const std::byte* pages, uint64_t bytes) override {
    const std::lock_guard lock(gpu_.mutex_);
    if (gpu_.counts.refuses_locks) return "operation not supported";
    require(!overlaps(gpu_.locked_, pages, bytes), "pages are locked twice");
    ++gpu_.counts.locks;
    gpu_.counts.locked_bytes += gpu_.locked_[pages] = bytes;
    gpu_.pinned_[pages] = PinnedPages::pin(pages, bytes);
    gpu_.counts.unpinned_locks += !gpu_.pinned_[pages];
    return "";
  }

  void unlock(const std::byte* pages) noexcept override {
    const std::lock_guard lock(gpu_.mutex_);
    require(gpu_.locked_.contains(pages), "pages are unlocked that are not locked");
    gpu_.counts.locked_bytes -= gpu_.locked_.extract(pages).mapped();
    gpu_.pinned_.erase(pages);
  }

  Stream upload_stream() const override { return stream_; }

  void upload(std::byte* to, const std::byte* from, uint64_t bytes) override {
    const std::lock_guard lock(gpu_.mutex_);
    ++gpu_.counts.uploads;
    const auto check_destination = [&gpu = gpu_, to, bytes] {
      require(lies_within_one(gpu.allocated_, to, bytes), "a copy is not into an allocation");
    };
    if (!overlaps(gpu_.locked_, from, bytes)) {
      ++gpu_.counts.unlocked_uploads;
      return gpu_.enqueue(stream_, [=, staged = std::vector(from, from + bytes)] {
        check_destination();
        std::ranges::copy(staged, to);
      });
    }
    gpu_.enqueue(stream_, [=, &gpu = gpu_] {
      check_destination();
      require(lies_within_one(gpu.locked_, from, bytes), "a copy is not from one locked range");
      if (const auto& pinned = std::prev(gpu.pinned_.upper_bound(from))->second)
        return pinned->read(to, from, bytes);
      std::copy_n(from, bytes, to);
    });
  }

  void assemble(const RowAssembly& job) override {
    gpu_.enqueue(stream_, [job, &gpu = gpu_] {
      const uint64_t bytes = job.rows * job.format.delivered_bytes();
      require(lies_within_one(gpu.allocated_, job.out, bytes), "a kernel writes out of bounds");
      require(!job.cached || lies_within_one(gpu.allocated_, job.cached, 1), "the cache is freed");
      const auto* table = reinterpret_cast<const std::byte*>(job.format.table);
      require(!table || lies_within_one(gpu.allocated_, table, 4 * job.format.delivered_bytes()),
              "a table of codes is not on the device");
      with_widest_move(job.format, [&]<typename Move>(Move) {
        constexpr uint64_t kThreads = 3;
        for (uint64_t thread = kThreads; thread-- > 0;) assemble_share<Move>(job, thread, kThreads);
      });
    });
  }

  Event record(Stream stream) override {
    const std::lock_guard lock(gpu_.mutex_);
    const SimulatedGpu::Queue& queue = gpu_.queues_[stream];
    return std::make_shared<Mark>(Mark{stream, queue.done + queue.waiting.size()});
  }

  void wait(Stream stream, const Event& event) override {
    gpu_.enqueue(stream, [&gpu = gpu_, mark = mark_of(event)] { gpu.run_to(mark); });
  }

  bool is_done(const Event& event) override {
    count_this_thread();
    const std::lock_guard lock(gpu_.mutex_);
    return gpu_.queues_[mark_of(event).stream].done >= mark_of(event).position;
  }

  void finish(const Event& event) noexcept override {
    const std::lock_guard lock(gpu_.mutex_);
    gpu_.counts.host_waits += !is_done(event);
    gpu_.run_to(mark_of(event));
  }

 private:
  using Mark = SimulatedGpu::Mark;

  static Mark mark_of(const Event& event) { return *static_cast<const Mark*>(event.get()); }

  SimulatedGpu& gpu_ = SimulatedGpu::instance();
  Stream stream_ = gpu_.create_stream();
};

}  // namespace graphfeed::cuda

graphfeed::cuda::Device* graphfeed_open_device(int index) {
  using graphfeed::cuda::DeviceError;
  if (index != 0)
    throw DeviceError(DeviceError::Cause::kNoDevice, "there is no GPU " + std::to_string(index));
  graphfeed::cuda::tear_down_at_exit();
  return new graphfeed::cuda::SimulatedDevice;
}

int graphfeed_interface_version() { return graphfeed::cuda::kInterfaceVersion; }

graphfeed::cuda::SimulatedGpu::Counts* graphfeed_simulated_counts() {
  return &graphfeed::cuda::SimulatedGpu::instance().counts;
}
