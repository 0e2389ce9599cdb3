#include "graphfeed/sampler/kernels/node_table.h"

#include <gtest/gtest.h>

#include <map>

#include "graphfeed/common/random.h"

namespace graphfeed {
namespace {

// Batches grow and shrink, so the table grows in mid-batch and is later reused.
template <typename Index>
void check_against_a_map(uint64_t graph_nodes, uint32_t first_base = 1) {
  NodeTable<Index> table(graph_nodes, first_base);
  uint64_t counter = 0;
  for (const size_t size : {3, 900, 10, 20'000, 0, 500, 500}) {
    table.start_batch();
    std::map<Index, int64_t> known;
    for (int hop = 0; hop < 3; ++hop) {
      std::vector<Index> nodes(size);
      for (Index& node : nodes) node = reduce(mix(reduce(mix(++counter), 2 * size)), graph_nodes);
      std::vector<int64_t> positions(size);
      table.relabel(nodes, positions.data());
      for (size_t i = 0; i < size; ++i) {
        ASSERT_EQ(positions[i], known.try_emplace(nodes[i], known.size()).first->second);
        ASSERT_EQ(table.nodes()[positions[i]], nodes[i]);
      }
      ASSERT_EQ(table.nodes().size(), known.size());
    }
  }
}

TEST(NodeTable, AsAnArray) { check_against_a_map<uint32_t>(700); }
TEST(NodeTable, AsAHashTable) { check_against_a_map<uint32_t>(0xffffffff); }
TEST(NodeTable, ChangingFromOneToTheOther) { check_against_a_map<uint32_t>(100'000); }
TEST(NodeTable, WithWideIndexes) { check_against_a_map<uint64_t>(uint64_t{1} << 50); }

TEST(NodeTable, WhenTheBaseWrapsRound) {
  check_against_a_map<uint32_t>(700, (1U << 31) - 1000);
  check_against_a_map<uint32_t>(0xffffffff, (1U << 31) - 1000);
}

}  // namespace
}  // namespace graphfeed
