#include "graphfeed/partitioner/stream/refinement.h"

#include <algorithm>

namespace graphfeed {
namespace {

using Node = LinkedNodes::Node;

constexpr int kMostRounds = 8;
constexpr double kMostLoad = 1.04;
// Balancing aims lower than the limit, so that there is room left to improve the cut.
constexpr double kBalancedLoad = 1.02;

class Refiner {
 public:
  Refiner(const LinkedNodes& graph, uint32_t parts, LargeVector<Part>& part_of,
          Workspace& workspace)
      : graph_(graph), part_of_(part_of), workspace_(workspace), loads_(parts), weight_to_(parts) {
    for (Node node = 0; node < part_of.size(); ++node)
      add_to(loads_[part_of[node]], graph.loads()[node]);
    const Load total = graph.total_load();
    for (size_t i = 0; i < total.size(); ++i) {
      share_[i] = std::max(static_cast<double>(total[i]) / parts, 1.0);
      limit_[i] =
          std::max(static_cast<uint64_t>(share_[i] * kMostLoad), divide_up(total[i], parts));
    }
  }

  bool is_balanced() const {
    return std::ranges::all_of(loads_, [&](const Load& load) { return fits({}, load, limit_); });
  }

  // Returns whether any node moved.
  bool balance() {
    struct Move {
      float cost;  // The increase in the cut, for each unit of relief().
      Node node;
      Part to;
    };
    auto moves = workspace_.allocate<Move>(graph_.node_count(), "the moves that would balance");
    moves.clear();
    graph_.weigh(part_of_, workspace_, [&](Node node, std::span<const Tally::Sum> sums) {
      const Part own = part_of_[node];
      if (excess(loads_[own]) == 0) return;
      for (const auto& sum : sums) weight_to_[sum.key] = static_cast<double>(sum.weight);
      std::optional<Move> best;
      const auto consider = [&](Part to) {
        const double gained = relief(node, to);
        if (gained <= 0) return;
        // A move that costs nothing should still go where it helps most.
        const auto cost =
            static_cast<float>((std::max(weight_to_[own] - weight_to_[to], 0.0) + 0.5) / gained);
        if (!best || cost < best->cost) best = {cost, node, to};
      };
      for (const auto& sum : sums) consider(sum.key);
      for (uint64_t i = 0; i < std::min(loads_.size(), kStrangersTried); ++i)
        consider((node * kStrangersTried + i) % loads_.size());
      for (const auto& sum : sums) weight_to_[sum.key] = 0;
      if (best) moves.push_back(*best);
    });
    std::ranges::sort(moves, {}, [](const Move& each) { return std::pair(each.cost, each.node); });
    bool moved = false;
    for (const auto& [cost, node, to] : moves) {
      if (relief(node, to) <= 0) continue;
      move(node, to);
      moved = true;
    }
    return moved;
  }

  // Returns whether the cut fell by enough to be worth another round.
  bool improve() {
    uint64_t gain = 0;
    uint64_t cut = 0;
    graph_.weigh(part_of_, workspace_, [&](Node node, std::span<const Tally::Sum> sums) {
      const Part own = part_of_[node];
      Tally::Sum best{own};
      uint64_t inside = 0;
      for (const Tally::Sum& sum : sums) {
        (sum.key == own ? inside : cut) += sum.weight;
        if (sum.key != own && sum.weight > best.weight &&
            fits(loads_[sum.key], graph_.loads()[node], limit_))
          best = sum;
      }
      // A move that gains nothing can make room for one that does.
      if (best.weight < inside || (best.weight == inside && loads_[best.key][0] >= loads_[own][0]))
        return;
      gain += best.weight - inside;
      move(node, best.key);
    });
    return 1000 * gain > cut;
  }

 private:
  // How many partitions to try for a node, besides those of its neighbours.
  static constexpr uint64_t kStrangersTried = 8;

  // Squared, so that a move from a very full partition to a slightly full one counts as progress.
  double excess(const Load& load) const {
    double sum = 0;
    for (size_t i = 0; i < load.size(); ++i) {
      const double over = std::max(static_cast<double>(load[i]) / share_[i] - kBalancedLoad, 0.0);
      sum += over * over;
    }
    return sum;
  }

  double relief(Node node, Part to) const {
    if (to == part_of_[node]) return 0;
    Load left = loads_[part_of_[node]];
    Load joined = loads_[to];
    const double before = excess(left) + excess(joined);
    take_from(left, graph_.loads()[node]);
    add_to(joined, graph_.loads()[node]);
    return before - (excess(left) + excess(joined));
  }

  void move(Node node, Part to) {
    take_from(loads_[std::exchange(part_of_[node], to)], graph_.loads()[node]);
    add_to(loads_[to], graph_.loads()[node]);
  }

  const LinkedNodes& graph_;
  LargeVector<Part>& part_of_;
  Workspace& workspace_;
  std::vector<Load> loads_;
  std::array<double, std::tuple_size_v<Load>> share_{};
  Load limit_{};
  std::vector<double> weight_to_;
};

}  // namespace

void refine(const LinkedNodes& graph, uint32_t parts, LargeVector<Part>& part_of,
            Workspace& workspace) {
  Refiner refiner(graph, parts, part_of, workspace);
  for (int round = 0; round < kMostRounds && !refiner.is_balanced(); ++round) {
    workspace.begin("balancing the partitions", graph.link_count());
    if (!refiner.balance()) break;
  }
  workspace.begin("improving the cut", kMostRounds * graph.link_count());
  for (int round = 0; round < kMostRounds; ++round) {
    if (!refiner.improve()) break;
  }
}

}  // namespace graphfeed
