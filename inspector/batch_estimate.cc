#include "graphfeed/inspector/batch_estimate.h"

#include <algorithm>
#include <bit>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/inspector/trial_batches.h"
#include "graphfeed/inspector/wording.h"
#include "graphfeed/partition_book/host_shares.h"
#include "graphfeed/partition_book/truncation_guard.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"
#include "graphfeed/sampler/rows/cache/cache_choice.h"

namespace graphfeed {
namespace {

using FeatureLists = BatchSchema::FeatureLists;

constexpr uint64_t kMostHosts = 8;
constexpr uint64_t kMostSteps = 4;
constexpr int kCacheSizes = 8;
// Caps the smallest cache size, so that some size is small enough to suggest with any number of
// hosts.
constexpr uint64_t kLargestFirstCache = 256 * kMiB;
constexpr double kWantedHitShare = 0.8;

void check(const BatchOptions& options, uint32_t parts) {
  for (const int64_t fanout : options.fanouts) {
    if (fanout < kAllNeighbors || fanout > kMaxFanout)
      refuse("--fanouts has {} (valid: 0 to {}, or -1 for all)", fanout, kMaxFanout);
  }
  if (options.batch_size < 1) refuse("--batch-size is {} (valid: 1 or more)", options.batch_size);
  if (options.layout != "subgraph" && options.layout != "blocks")
    refuse("--layout is {} (valid: subgraph, blocks)", quote(options.layout));
  if (*options.hosts < 1 || *options.hosts > parts)
    refuse("--num-hosts is {} (valid: 1 to the number of partitions, {})", *options.hosts, parts);
}

// A name stands for the feature in every type that has it. On return, `names` lists those chosen.
FeatureLists choose_features(const Schema& schema, std::vector<std::string>& names) {
  const std::vector<std::string> given = std::exchange(names, {});
  FeatureLists lists(schema.node_types.size());
  std::vector<std::string> valid;
  for (uint32_t type = 0; type < lists.size(); ++type) {
    const std::vector<FeatureSchema>& own = schema.node_types[type].features;
    for (uint32_t feature = 0; feature < own.size(); ++feature) {
      const auto& name = own[feature].name;
      valid.push_back(quote(name));
      const bool floats = !is_integer(own[feature].dtype) && own[feature].dtype != DType::kBool;
      if (given.empty() ? !floats : std::ranges::count(given, name) == 0) continue;
      lists[type].push_back(feature);
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  for (const std::string& name : given) {
    if (std::ranges::count(names, name) == 0)
      refuse("--features: there is no node feature {} (valid: {})", quote(name), join(valid));
  }
  return lists;
}

// Lists the seeds in a loader's order: by type, and then by ID. `mask` is null for all nodes.
std::vector<Seed> list_seeds(const PartitionBook& book, const TrainMask* mask,
                             std::optional<uint32_t> only_type) {
  std::vector<Seed> seeds;
  for (uint32_t type = 0; type < book.schema().node_types.size(); ++type) {
    if (only_type.value_or(type) != type || (mask && !mask->features[type])) continue;
    const RangeMap& ranges = book.node_ranges(type);
    const Column* flags =
        mask ? &book.column({ColumnKind::kNodeFeature, type, *mask->features[type]}) : nullptr;
    for (uint64_t rank = 0; rank < ranges.total(); ++rank) {
      const NodeIndex node = book.ids(type).index_at_rank(rank);
      if (book.holds(ranges.partition_of(node)) && (!flags || *flags->row(node) != std::byte{0}))
        seeds.push_back({node, type});
    }
  }
  return seeds;
}

class Estimator {
 public:
  Estimator(const PartitionBook& book, const BatchOptions& options, FeatureLists features,
            std::vector<Seed> seeds)
      : book_(book),
        options_(options),
        features_(std::move(features)),
        row_bytes_(row_bytes_by_type(book, features_)),
        seeds_(std::move(seeds)) {
    for (const Seed& seed : seeds_)
      seed_partitions_.push_back(book.node_ranges(seed.owner).partition_of(seed.index));
  }

  const FeatureLists& features() const { return features_; }

  std::vector<uint32_t> partitions_of(uint32_t host) const {
    return even_run(book_.manifest().partition_count, *options_.hosts, host);
  }

  // Picks hosts at even intervals from those that have seeds and whose partitions are all here.
  std::vector<uint32_t> choose_hosts() const {
    std::vector<bool> seeded(book_.manifest().partition_count);
    for (const uint16_t part : seed_partitions_) seeded[part] = true;
    std::vector<uint32_t> able;
    for (uint32_t host = 0; host < *options_.hosts; ++host) {
      const std::vector<uint32_t> parts = partitions_of(host);
      const bool whole = std::ranges::all_of(parts, [&](uint32_t p) { return book_.holds(p); });
      const bool has_seeds =
          book_.holds_all() ? host < seeds_.size()
                            : std::ranges::any_of(parts, [&](uint32_t p) { return seeded[p]; });
      if (whole && has_seeds) able.push_back(host);
    }
    std::vector<uint32_t> chosen(std::min(able.size(), kMostHosts));
    for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = able[i * able.size() / chosen.size()];
    return chosen;
  }

  std::vector<uint64_t> cache_sizes(const std::vector<uint32_t>& hosts) const {
    uint64_t most_remote = 0;
    for (const uint32_t host : hosts) {
      uint64_t remote = 0;
      for (uint32_t type = 0; type < row_bytes_.size(); ++type) {
        uint64_t nodes = book_.node_ranges(type).total();
        for (const uint32_t part : partitions_of(host)) nodes -= book_.node_ranges(type).size(part);
        remote += nodes * row_bytes_[type];
      }
      most_remote = std::max(most_remote, remote);
    }
    if (most_remote == 0) return {};
    const uint64_t whole = std::bit_ceil(most_remote + cache_overhead_bytes(book_, features_));
    std::vector<uint64_t> sizes{std::clamp(whole >> (kCacheSizes - 1), kKiB, kLargestFirstCache)};
    while (sizes.back() < whole) sizes.push_back(2 * sizes.back());
    return sizes;
  }

  BatchSums try_host(uint32_t host, const BatchEstimate& sizes) const {
    const PartitionBook own(book_.folder(), partitions_of(host), book_.manifest().version());
    if (own.manifest().partitioning_id != book_.manifest().partitioning_id)
      refuse("{} was replaced while it was being read; try again", quote(book_.folder()));
    BatchSums sums;
    TruncationGuard(own).checked([&] { sums = sum_batches(host, own, sizes); });
    return sums;
  }

 private:
  BatchSums sum_batches(uint32_t host, const PartitionBook& own, const BatchEstimate& sizes) const {
    const std::vector<TrialBatch> batches = sample(host, own);
    BatchSums sums{.memory = estimate_memory(own, features_, batches, sizes.feature_budgets)};
    // By type and node: how many of the batches fetch it.
    std::vector<std::vector<uint8_t>> fetches;
    for (const NodeTypeSchema& type : book_.schema().node_types) fetches.emplace_back(type.count);
    for (const TrialBatch& batch : batches) {
      sums += {.batches = 1, .seeds = batch.seeds, .edges = batch.edges};
      for (uint32_t type = 0; type < fetches.size(); ++type) {
        sums.feature_bytes += batch.nodes[type].size() *
                              row_bytes(book_.schema().node_types[type].features, features_[type]);
        for (const NodeIndex node : batch.nodes[type]) {
          const bool remote = !own.holds(own.node_ranges(type).partition_of(node));
          fetches[type][node] += remote;
          ++sums.nodes;
          sums.remote_nodes += remote;
          sums.remote_bytes += remote * row_bytes_[type];
        }
      }
    }
    for (const uint64_t size : sizes.cache_sizes) {
      const uint64_t ahead = look_ahead_bytes(own, features_, size, batches.front().usual_nodes);
      const auto cached = choose_cached_nodes(own, features_, size - ahead);
      uint64_t& hit = sums.cached_bytes.emplace_back();
      for (uint32_t type = 0; type < cached.size(); ++type) {
        for (const NodeIndex node : cached[type]) hit += fetches[type][node] * row_bytes_[type];
      }
    }
    return sums;
  }

  std::vector<TrialBatch> sample(uint32_t host, const PartitionBook& own) const {
    const auto batch_size = static_cast<uint64_t>(options_.batch_size);
    const SeedSchedule schedule{seeds_.size(),   batch_size,    host,
                                *options_.hosts, Split::kLocal, true};
    std::vector<uint64_t> counts(book_.manifest().partition_count);
    for (const uint16_t part : seed_partitions_) ++counts[part];
    SeedFilter filter(schedule, std::move(counts));
    std::vector<Seed> kept;
    for (uint64_t i = 0; i < seeds_.size(); ++i) {
      // How the seeds divide between ranks cannot be known without every partition's mask.
      if (book_.holds_all() ? filter.keeps(seed_partitions_[i]) : own.holds(seed_partitions_[i]))
        kept.push_back(seeds_[i]);
    }
    // A short last batch would pull the means down.
    const uint64_t steps = std::clamp<uint64_t>(kept.size() / batch_size, 1, kMostSteps);
    return sample_trial_batches(book_, kept, schedule, options_.fanouts,
                                options_.layout == "blocks", steps);
  }

  const PartitionBook& book_;
  const BatchOptions& options_;
  FeatureLists features_;
  std::vector<uint64_t> row_bytes_;
  std::vector<Seed> seeds_;
  std::vector<uint16_t> seed_partitions_;
};

// A cache larger than a host's own partitions would undo the point of partitioning.
uint64_t suggest_cache(const PartitionBook& book, const BatchEstimate& estimate) {
  uint64_t all_bytes = 0;
  for (uint32_t part = 0; part < book.manifest().partition_count; ++part)
    all_bytes += partition_bytes(book, part);
  const uint64_t most = std::max(all_bytes / *estimate.options.hosts, kKiB * kMiB);
  const BatchSums& sums = estimate.total;
  uint64_t suggested = 0;
  for (size_t i = 0; i < sums.cached_bytes.size() && estimate.cache_sizes[i] <= most; ++i) {
    if (sums.cached_bytes[i] > 0) suggested = estimate.cache_sizes[i];
    if (ratio(sums.cached_bytes[i], sums.remote_bytes) >= kWantedHitShare) break;
  }
  return suggested;
}

}  // namespace

BatchSums& BatchSums::operator+=(const BatchSums& other) {
  batches += other.batches;
  seeds += other.seeds;
  nodes += other.nodes;
  edges += other.edges;
  feature_bytes += other.feature_bytes;
  remote_nodes += other.remote_nodes;
  remote_bytes += other.remote_bytes;
  cached_bytes.resize(std::max(cached_bytes.size(), other.cached_bytes.size()));
  for (size_t i = 0; i < other.cached_bytes.size(); ++i) cached_bytes[i] += other.cached_bytes[i];
  memory += other.memory;
  return *this;
}

// A seed has its ID and two positions, a node its ID, and an edge its two ends.
uint64_t BatchSums::bytes() const {
  return (3 * seeds + nodes + 2 * edges) * sizeof(int64_t) + feature_bytes;
}

BatchEstimate estimate_batches(const PartitionBook& book, const BatchOptions& options,
                               const TrainMask& mask, std::optional<uint32_t> seed_type) {
  BatchEstimate estimate{options,
                         seed_type ? mask.features[*seed_type].has_value() : mask.name.has_value()};
  estimate.options.hosts = options.hosts.value_or(book.manifest().partition_count);
  check(estimate.options, book.manifest().partition_count);
  const Estimator estimator(
      book, estimate.options, choose_features(book.schema(), estimate.options.features),
      list_seeds(book, estimate.seeds_from_mask ? &mask : nullptr, seed_type));
  const std::vector<uint32_t> hosts = estimator.choose_hosts();
  if (hosts.empty()) {
    refuse("--fanouts: {}",
           book.holds_all()
               ? "there are no seeds to sample from; give another --train-mask or --type"
               : "no host has both seeds and all its partitions here; copy more, or raise "
                 "--num-hosts");
  }
  estimate.cache_sizes = estimator.cache_sizes(hosts);
  std::vector<std::vector<uint32_t>> partitions;
  partitions.reserve(hosts.size());
  for (const uint32_t host : hosts) partitions.push_back(estimator.partitions_of(host));
  estimate.feature_budgets = list_feature_budgets(book, estimator.features(), partitions);
  for (const uint32_t host : hosts) {
    estimate.trials.push_back({host, estimator.try_host(host, estimate)});
    estimate.total += estimate.trials.back().sums;
  }
  estimate.suggested_cache = suggest_cache(book, estimate);
  return estimate;
}

}  // namespace graphfeed
