// Times the CUDA layer beside what a trainer would do without it. docs/guides/gpu.md has the
// method.

#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numeric>
#include <random>
#include <thread>

#include "rig.h"
#include "shared_slots.h"
#include "uploader.h"

namespace graphfeed::cuda {
namespace {

using DevicePtr = std::shared_ptr<Device>;
using Nodes = std::vector<uint64_t>;

constexpr uint64_t kRowBytes = 100 * sizeof(float);
constexpr double kCachedShare = 0.2;
constexpr int kWarmUpSteps = 8;
constexpr int kSteps = 48;
constexpr int kRounds = 5;

uint64_t share_of(uint64_t count, double share) {
  return static_cast<uint64_t>(share * static_cast<double>(count));
}

// As in the other benchmarks, at their million nodes.
uint64_t batch_rows(uint64_t nodes) { return std::min<uint64_t>(share_of(nodes, 0.39), 390'000); }

// Node i is met in proportion to 1 / sqrt(i), as where degrees follow a power law with exponent 3.
Nodes draw_batch(uint64_t nodes, std::mt19937_64& random) {
  Nodes batch;
  for (std::vector<bool> met(nodes); batch.size() < batch_rows(nodes);) {
    const uint64_t node = share_of(nodes, std::pow(std::uniform_real_distribution()(random), 2));
    if (!met[node]) batch.push_back(node);
    met[node] = true;
  }
  return batch;
}

// On threads that stay, as index_select does.
class Gatherer {
 public:
  explicit Gatherer(const std::vector<std::byte>& rows) : rows_(rows), threads_(count_) {
    for (uint32_t thread = 0; thread < count_; ++thread) {
      threads_[thread] = std::jthread([this, thread] {
        for (turn_.arrive_and_wait(); nodes_; turn_.arrive_and_wait()) {
          const Nodes& nodes = *nodes_;
          for (uint64_t i = nodes.size() * thread / count_;
               i < nodes.size() * (thread + 1) / count_; ++i)
            std::memcpy(out_ + i * kRowBytes, &rows_[nodes[i] * kRowBytes], kRowBytes);
          turn_.arrive_and_wait();
        }
      });
    }
  }

  ~Gatherer() {
    nodes_ = nullptr;
    turn_.arrive_and_wait();
  }

  void operator()(const Nodes& nodes, std::byte* out) {
    nodes_ = &nodes;
    out_ = out;
    turn_.arrive_and_wait();
    turn_.arrive_and_wait();
  }

 private:
  // A trainer's share of a machine with several GPUs.
  const uint32_t count_ = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  const std::vector<std::byte>& rows_;
  const Nodes* nodes_ = nullptr;
  std::byte* out_ = nullptr;
  std::barrier<> turn_{count_ + 1};  // All meet before a gather and after it.
  std::vector<std::jthread> threads_;
};

// One way of getting a batch's rows onto the device. `step` returns where they will be.
struct Way {
  const char* name;
  std::function<const std::byte*(const Nodes&)> step;
};

class Race {
 public:
  Race(DevicePtr device, uint64_t nodes)
      : device_(std::move(device)),
        rows_(nodes * kRowBytes),
        batch_bytes_(batch_rows(nodes) * kRowBytes),
        places_bytes_((batch_rows(nodes) / 8 + 1) * 64),
        hot_count_(share_of(nodes, kCachedShare)),
        target_(device_, batch_bytes_, "the peer"),
        slots_(3, places_bytes_ + batch_bytes_, false),
        uploader_(device_, {3}),
        cache_(uploader_.add_cache(hot_count_ * kRowBytes)) {
    std::mt19937_64 random(0);  // NOLINT(*-random-generator-seed)
    for (std::byte& byte : rows_) byte = static_cast<std::byte>(random());
    for (Nodes& batch : batches_) batch = draw_batch(nodes, random);
    for (std::byte*& buffer : pinned_) buffer = rig::allocate_pinned(batch_bytes_);
    uploader_.fill_cache(cache_, std::span(rows_).first(hot_count_ * kRowBytes));
  }

  void run() {
    const auto hits =
        std::ranges::count_if(batches_[0], [&](auto node) { return node < hot_count_; });
    const double share = static_cast<double>(hits) / static_cast<double>(batches_[0].size());
    std::printf(
        "Batches of %.1f MB. The cache has %.0f%% of their rows, so it can gain %.2fx at most.\n",
        static_cast<double>(batch_bytes_) / 1e6, 100 * share, 1 / (1 - share));
    const Way plain{"gather into pinned memory, then copy",
                    [&](auto& nodes) { return plainly(nodes); }};
    const Way cached{"Graphfeed with a cache", [&](auto& nodes) { return with_cache(nodes); }};
    if (rows_from(plain) != rows_from(cached)) throw std::runtime_error("the rows differ");

    compare({"Graphfeed's uploads", [&](auto&) { return send(batch_bytes_, {})->data(); }},
            {"cudaMemcpyAsync from pinned memory", [&](auto&) { return copy(pinned_[0]); }});
    compare(cached, plain);
  }

 private:
  const std::byte* copy(const std::byte* from) {
    rig::upload(consumer_, target_.data(), from, batch_bytes_);
    return target_.data();
  }

  // With two buffers, one is filled while the other is copied.
  const std::byte* plainly(const Nodes& nodes) {
    std::swap(pinned_[0], pinned_[1]);
    std::swap(copied_[0], copied_[1]);
    if (copied_[0]) device_->finish(copied_[0]);
    gather_(nodes, pinned_[0]);
    copy(pinned_[0]);
    copied_[0] = device_->record(consumer_);
    return target_.data();
  }

  const Upload* send(
      uint64_t bytes, std::span<const Uploader::Feature> features,
      const std::function<void(std::byte*)>& fill = [](std::byte*) {}) {
    uploader_.end_leases(2);
    latest_ =
        uploader_.upload(slots_.lend([&](std::byte* slot) { return fill(slot), bytes; }), features);
    latest_->hand_to(consumer_);
    return latest_.get();
  }

  const std::byte* with_cache(const Nodes& nodes) {
    places_.resize(nodes.size());
    missing_.resize(nodes.size());
    uint64_t count = 0;
    for (size_t i = 0; i < nodes.size(); ++i) {
      places_[i] = nodes[i] < hot_count_ ? ~nodes[i] : count;
      missing_[count] = nodes[i];
      count += nodes[i] >= hot_count_;
    }
    missing_.resize(count);
    const Uploader::Feature feature{nodes.size(), {kRowBytes}, places_bytes_, 0, cache_};
    const auto fill = [&](std::byte* slot) {
      std::ranges::copy(std::as_bytes(std::span(places_)), slot);
      gather_(missing_, slot + places_bytes_);
    };
    return send(places_bytes_ + count * kRowBytes, {&feature, 1}, fill)->assembled(0);
  }

  std::vector<std::byte> rows_from(const Way& way) {
    std::vector<std::byte> rows(batch_bytes_);
    rig::download(consumer_, rows.data(), way.step(batches_[0]), rows.size());
    device_->finish(device_->record(consumer_));
    return rows;
  }

  double milliseconds_of(const Way& way, int steps) {
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < steps; ++step) way.step(batches_[step % batches_.size()]);
    device_->finish(device_->record(consumer_));
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
               .count() /
           steps;
  }

  void compare(const Way& ours, const Way& peer) {
    std::array<std::array<double, kRounds>, 2> times{};
    for (int turn = 0; turn < 2 * kRounds; ++turn) {
      const Way& way = turn % 2 == 0 ? ours : peer;
      milliseconds_of(way, kWarmUpSteps);
      times[turn % 2][turn / 2] = milliseconds_of(way, kSteps);
    }
    for (auto& each : times) std::ranges::sort(each);
    const double own = times[0][kRounds / 2];
    const double other = times[1][kRounds / 2];
    std::printf("%s: %.2f ms; %s: %.2f ms; %.2fx\n", ours.name, own, peer.name, other, other / own);
  }

  DevicePtr device_;
  Stream consumer_ = rig::create_stream();
  std::vector<std::byte> rows_;
  Gatherer gather_{rows_};
  std::array<Nodes, 8> batches_;
  uint64_t batch_bytes_;
  uint64_t places_bytes_;
  uint64_t hot_count_;

  Buffer target_;
  std::array<std::byte*, 2> pinned_{};
  std::array<Event, 2> copied_;

  SharedSlots slots_;
  Uploader uploader_;
  std::byte* cache_;
  std::shared_ptr<Upload> latest_;
  Nodes places_;
  Nodes missing_;
};

}  // namespace
}  // namespace graphfeed::cuda

int main(int count, char** arguments) {
  using namespace graphfeed::cuda;
  try {
    const uint64_t nodes = count > 1 ? std::stoull(arguments[1]) : 1'000'000;
    if (nodes < 100) throw std::runtime_error("the number of nodes must be 100 or more");
    Race(DevicePtr(graphfeed_open_device(0)), nodes).run();
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "%s [NODES]: %s\n", arguments[0], exception.what());
    return 1;
  }
}
