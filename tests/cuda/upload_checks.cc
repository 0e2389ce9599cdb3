// The same checks for a GPU and for a simulated one. They use no test framework, as a GPU machine
// may have none.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>

#include "../../common/quantization.h"
#include "rig.h"
#include "shared_slots.h"
#include "uploader.h"

namespace graphfeed::cuda {
namespace {

using Bytes = std::vector<std::byte>;
using DevicePtr = std::shared_ptr<Device>;

constexpr int kSkipped = 77;
constexpr uint64_t kSlotBytes = 1 << 20;

void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

Bytes random_bytes(uint64_t count, std::mt19937_64& random) {
  Bytes bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

HostBatch lend(SharedSlots& slots, const Bytes& bytes) {
  return slots.lend([&](std::byte* slot) { return std::ranges::copy(bytes, slot).out - slot; });
}

Bytes assemble(const DevicePtr& device, Uploader& uploader, const Bytes& batch,
               const Uploader::Feature& feature, uint64_t result_bytes) {
  static const Stream kConsumer = rig::create_stream();
  static std::byte* const kSeen = rig::allocate_pinned(4 * kSlotBytes);
  const auto upload = uploader.upload({batch}, {&feature, 1});
  upload->hand_to(kConsumer);
  rig::download(kConsumer, kSeen, upload->assembled(0), result_bytes);
  device->finish(device->record(kConsumer));
  return {kSeen, kSeen + result_bytes};
}

// Otherwise every copy would be staged at once, and no lease would matter.
void a_slot_can_be_locked(const DevicePtr& device) {
  SharedSlots slots(1, kSlotBytes, false);
  const HostBatch batch = lend(slots, Bytes(kSlotBytes));
  const std::string refusal = device->lock(batch.bytes.data(), kSlotBytes);
  require(refusal.empty(), "a memfd cannot be page-locked: " + refusal);
  device->unlock(batch.bytes.data());
}

// The kernel takes far longer than the copy, and its last row is read first.
void the_default_stream_waits_for_a_long_kernel(const DevicePtr& device) {
  constexpr uint64_t kRows = 1024;
  constexpr uint64_t kWidth = 64 * 1024 + 1;
  std::mt19937_64 random(2);  // NOLINT(*-random-generator-seed)
  const Bytes hot = random_bytes(kWidth, random);
  Uploader uploader(device, {3});
  std::byte* const cache = uploader.add_cache(kWidth);
  uploader.fill_cache(cache, hot);
  std::byte* const seen = rig::allocate_pinned(kWidth);
  const Bytes places(kRows * sizeof(int64_t), std::byte{0xff});
  const Uploader::Feature feature{kRows, {kWidth}, 0, 0, cache};
  const auto upload = uploader.upload({places}, {&feature, 1});
  upload->hand_to(nullptr);
  rig::download(nullptr, seen, upload->assembled(0) + (kRows - 1) * kWidth, kWidth);
  device->finish(device->record(nullptr));
  require(std::equal(hot.begin(), hot.end(), seen), "a row was read before it was assembled");
}

// The host runs far ahead. Any wait that is missing shows as another batch's bytes, or spoilt ones.
void batches_arrive_whole_whichever_stream_is_slow(const DevicePtr& device) {
  constexpr uint64_t kBatches = 120;
  std::mt19937_64 random(0);  // NOLINT(*-random-generator-seed)
  const Stream consumer = rig::create_stream();
  std::byte* const seen = rig::allocate_pinned(kBatches * kSlotBytes);
  std::vector<Bytes> sent;
  {
    SharedSlots slots(3, kSlotBytes, true);
    Uploader uploader(device, {3, kSlotBytes});
    for (uint64_t step = 0; step < kBatches; ++step) {
      uploader.end_leases(2);
      if (step % 17 == 16) slots.discard_free();
      if (step == kBatches / 2) slots = SharedSlots(3, kSlotBytes, true);
      const Bytes& bytes = sent.emplace_back(random_bytes(1 + random() % kSlotBytes, random));
      rig::stall(step % 40 < 20 ? consumer : device->upload_stream());
      const auto upload = uploader.upload(lend(slots, bytes), {});
      upload->hand_to(consumer);
      rig::download(consumer, seen + step * kSlotBytes, upload->data(), bytes.size());
    }
  }
  device->finish(device->record(consumer));
  for (uint64_t step = 0; step < kBatches; ++step) {
    require(std::equal(sent[step].begin(), sent[step].end(), seen + step * kSlotBytes),
            "batch " + std::to_string(step) + " has changed");
  }
}

void rows_come_from_the_cache_or_the_batch_at_any_width(const DevicePtr& device) {
  constexpr uint64_t kCachedRows = 50;
  constexpr uint64_t kUploadedOffset = 16384;
  std::mt19937_64 random(1);  // NOLINT(*-random-generator-seed)
  for (const uint64_t width : {1, 2, 3, 4, 6, 8, 12, 16, 24, 400, 1026}) {
    for (const Widening widening : {Widening::kNone, Widening::kBFloat16}) {
      if (widening != Widening::kNone && width % 2 != 0) continue;
      Uploader uploader(device, {3});
      const Bytes hot = random_bytes(kCachedRows * width, random);
      std::byte* const cache = uploader.add_cache(hot.size());
      uploader.fill_cache(cache, hot);
      for (const uint64_t rows : {0, 1, 1999}) {
        Bytes batch = random_bytes(kUploadedOffset + rows * width, random);
        Bytes expected;
        for (uint64_t row = 0, uploaded = 0; row < rows; ++row) {
          const bool hit = random() % 2 == 0;
          const uint64_t position = hit ? random() % kCachedRows : uploaded++;
          const uint64_t place = hit ? ~position : position;
          std::memcpy(&batch[row * sizeof(place)], &place, sizeof(place));
          const std::byte* source = (hit ? hot.data() : &batch[kUploadedOffset]) + position * width;
          for (uint64_t i = 0; i < width; ++i) {
            if (widening != Widening::kNone && i % 2 == 0) expected.resize(expected.size() + 2);
            expected.push_back(source[i]);
          }
        }
        require(
            assemble(device, uploader, batch, {rows, {width, widening}, kUploadedOffset, 0, cache},
                     expected.size()) == expected,
            std::to_string(rows) + " rows of " + std::to_string(width) + " bytes are wrong");
      }
    }
  }
}

float value_of_float16(uint32_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 ? -size : size;
}

void every_float16_is_widened_exactly(const DevicePtr& device) {
  std::vector<uint16_t> halves(1 << 16);
  std::iota(halves.begin(), halves.end(), 0);
  const auto stored = std::as_bytes(std::span(halves));
  Uploader uploader(device, {3});
  for (const uint64_t width : {2, 4, 16}) {
    const Bytes wide = assemble(
        device, uploader, {stored.begin(), stored.end()},
        {.rows = stored.size() / width, .format = {width, Widening::kFloat16}}, 2 * stored.size());
    for (const uint16_t half : halves) {
      uint32_t bits = 0;
      std::memcpy(&bits, &wide[half * sizeof(bits)], sizeof(bits));
      const float expected = value_of_float16(half);
      require(std::isnan(expected) ? std::isnan(std::bit_cast<float>(bits))
                                   : bits == std::bit_cast<uint32_t>(expected),
              "the float16 with the bits " + std::to_string(half) + " is wrong");
    }
  }
}

// Steps run from subnormal numbers up, where a fused or flushed operation would show.
Quantization random_quantization(uint32_t bits, uint64_t columns, std::mt19937_64& random) {
  Quantization quantization{bits, std::vector<float>(Quantization::kParts * columns)};
  std::uniform_real_distribution<float> numbers(-300, 300);
  for (float& number : quantization.table) number = numbers(random);
  for (uint64_t column = 0; column < columns; ++column) {
    quantization.table[columns + column] =
        std::ldexp(numbers(random), static_cast<int>(column * 37 % 200) - 150);
  }
  return quantization;
}

void codes_are_widened_as_on_the_cpu(const DevicePtr& device) {
  constexpr uint64_t kRows = 2000;
  constexpr uint64_t kCachedRows = 300;
  constexpr uint64_t kUploadedOffset = kRows * sizeof(int64_t);
  std::mt19937_64 random(3);  // NOLINT(*-random-generator-seed)
  for (const uint32_t bits : {8, 4}) {
    for (const uint64_t columns : {1, 2, 3, 4, 6, 7, 100, 129}) {
      const Quantization quantization = random_quantization(bits, columns, random);
      const uint64_t width = quantization.row_bytes();
      Uploader uploader(device, {3});
      const auto keep = [&](std::span<const std::byte> bytes) {
        std::byte* const kept = uploader.add_cache(bytes.size());
        uploader.fill_cache(kept, bytes);
        return kept;
      };
      const Bytes hot = random_bytes(kCachedRows * width, random);
      const RowFormat format{
          width, bits == 8 ? Widening::k8Bit : Widening::k4Bit, columns,
          reinterpret_cast<const float*>(keep(std::as_bytes(std::span(quantization.table))))};

      Bytes batch = random_bytes(kUploadedOffset + kRows * width, random);
      std::vector<float> expected;
      for (uint64_t row = 0; row < kRows; ++row) {
        const bool hit = random() % 4 == 0;
        const uint64_t position = hit ? random() % kCachedRows : row;
        const uint64_t place = hit ? ~position : position;
        std::memcpy(&batch[row * sizeof(place)], &place, sizeof(place));
        const std::byte* source = (hit ? hot.data() : &batch[kUploadedOffset]) + position * width;
        for (uint64_t column = 0; column < columns; ++column)
          expected.push_back(quantization.value(quantization.code(source, column), column));
      }
      const auto wanted = std::as_bytes(std::span(expected));
      const Bytes seen = assemble(device, uploader, batch,
                                  {kRows, format, kUploadedOffset, 0, keep(hot)}, wanted.size());
      require(std::ranges::equal(seen, wanted), "rows of " + std::to_string(columns) +
                                                    " numbers in " + std::to_string(bits) +
                                                    " bits are wrong");
    }
  }
}

void a_lack_of_memory_gives_the_sizes_and_passes(const DevicePtr& device) {
  std::string message;
  try {
    const Uploader uploader(device, {3, uint64_t{1} << 50});
  } catch (const DeviceError& error) {
    message = error.what();
  }
  require(message.starts_with("a batch needs 1125899906842624 bytes on GPU 0, which has "),
          "the error is: " + message);
  every_float16_is_widened_exactly(device);
}

}  // namespace
}  // namespace graphfeed::cuda

int main() {
  using namespace graphfeed::cuda;
  DevicePtr device;
  try {
    device.reset(graphfeed_open_device(0));
    a_slot_can_be_locked(device);
    the_default_stream_waits_for_a_long_kernel(device);
    batches_arrive_whole_whichever_stream_is_slow(device);
    rows_come_from_the_cache_or_the_batch_at_any_width(device);
    every_float16_is_widened_exactly(device);
    codes_are_widened_as_on_the_cpu(device);
    a_lack_of_memory_gives_the_sizes_and_passes(device);
  } catch (const std::exception& exception) {
    std::printf("%s: %s\n", device ? "failed" : "not run", exception.what());
    return device ? 1 : kSkipped;
  }
  std::puts("passed");
}
