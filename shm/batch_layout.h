#pragma once

#include <compare>
#include <cstdint>
#include <type_traits>

// The bytes of a batch: a header, tensors on 64-byte boundaries, and last a directory (`table`)
// with an entry for each tensor. All padding is zero. docs/reference/ring-layout.md is the
// specification.
namespace graphfeed {

inline constexpr uint32_t kBatchMagic = 0x54424647;  // "GFBT"
inline constexpr uint32_t kBatchVersion = 1;

struct BatchHeader {
  uint32_t magic = kBatchMagic;
  uint32_t version = kBatchVersion;
  uint64_t size = 0;
  uint64_t table_offset = 0;
  uint64_t tensor_count = 0;
  uint64_t epoch = 0;
  uint64_t step = 0;
  uint64_t global_size = 0;
  uint64_t thinned = 0;  // Zero if not thinned, or else the last hop's reduced fanout plus one.
};

// batch_tensors.cc describes each.
enum class TensorRole : uint32_t {
  kSeeds = 0,
  kInputIndex = 1,
  kSeedIndex = 2,
  kNodeIds = 3,
  kNodeCounts = 4,  // The length of node_ids after the seeds and after each hop.
  kFeature = 5,
  kLabel = 6,
  kEdgeIndex = 7,
  kEdgeIds = 8,
  kEdgeFeature = 9,
  kSeedTimes = 10,
  kNodeSeeds = 11,
  kLinkSeeds = 12,
  kLinkInputIndex = 13,
  kLinkLabel = 14,
  kLinkTimes = 15,
  kPairs = 16,
  kNegativePairs = 17,
  kNegativeValid = 18,
  kNegativeNodes = 19,
  // With a device cache, where each node's features are: a row of the batch's features, which omit
  // the cached nodes, or the bitwise complement of a row of the cache.
  kRowPlaces = 20,
  kCscOffsets = 21,
  kCsrOffsets = 22,
  kCsrEdges = 23,
  kWalks = 24,
  kVisitIndex = 25,
  kVisitCounts = 26,
};

struct TensorKey {
  TensorRole role = TensorRole::kSeeds;
  uint32_t owner = 0;  // The node type or relation.
  uint32_t hop = 0;
  uint32_t feature = 0;  // A position in the owner's list of features.

  auto operator<=>(const TensorKey&) const = default;
};

struct TensorEntry {
  TensorKey key;
  uint64_t offset = 0;
  uint64_t rows = 0;
  uint64_t row_bytes = 0;
};

static_assert(sizeof(BatchHeader) == 64 && std::has_unique_object_representations_v<BatchHeader>);
static_assert(sizeof(TensorEntry) == 40 && std::has_unique_object_representations_v<TensorEntry>);

}  // namespace graphfeed
