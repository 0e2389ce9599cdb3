#include "small_folder.h"

#include <fcntl.h>

#include "graphfeed/common/error.h"
#include "graphfeed/common/random.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/partitioner.h"

namespace graphfeed::fuzz {
namespace {

constexpr int64_t kUsers = 24;
constexpr int64_t kItems = 6;
constexpr int64_t kEdges = 60;
constexpr int64_t kHubEdges = 2100;

template <typename T, typename ValueAt>
Array tabulate(DType dtype, int64_t size, ValueAt value_at, std::vector<int64_t> shape = {}) {
  std::vector<T> values(size);
  for (int64_t i = 0; i < size; ++i) values[i] = static_cast<T>(value_at(i));
  return make_array(dtype, std::move(values), std::move(shape));
}

template <typename ValueAt>
Array integers(int64_t size, ValueAt value_at) {
  return tabulate<int64_t>(DType::kInt64, size, value_at);
}

auto any_below(uint64_t bound, uint64_t key) {
  return [=](int64_t i) { return reduce(derive(key, i), bound); };
}

// Users' IDs have gaps, and items' have none.
uint64_t user_id(uint64_t user) { return user * user + 5; }

Array any_users(int64_t size, uint64_t key) {
  return integers(size, [&](int64_t i) { return user_id(any_below(kUsers, key)(i)); });
}

std::vector<FeatureInput> edge_features(int64_t edges) {
  return {{"seen", tabulate<uint8_t>(DType::kBool, edges, [](int64_t i) { return i % 4 != 0; })},
          {"weight", tabulate<float>(DType::kFloat32, edges, any_below(8, 1))},
          {"when", tabulate<double>(DType::kFloat64, edges, any_below(8, 2))}};
}

GraphInput make_graph(bool with_hub) {
  const NodeTypeInput users{
      .name = "user",
      .ids = integers(kUsers, user_id),
      .features = {{"joined", integers(kUsers, any_below(8, 3))},
                   {"train", tabulate<uint8_t>(DType::kBool, kUsers, any_below(2, 4))},
                   {"x",
                    tabulate<float>(DType::kFloat32, kUsers * 20, any_below(9, 5), {kUsers, 20})}},
      .assignment = {{.rows = integers(kUsers, any_below(SmallFolder::kParts, 6))}}};
  const NodeTypeInput items{
      .name = "item",
      .features = {{"joined", tabulate<int32_t>(DType::kInt32, kItems, any_below(8, 7))}},
      .assignment = {{.rows = integers(kItems, [](int64_t i) { return i % 2 * 2; })}}};
  const int64_t purchases = kEdges + (with_hub ? kHubEdges : 0);
  const Array bought = integers(purchases, [](int64_t i) { return i < kEdges ? i % kItems : 0; });
  return {true,
          {users, items},
          {{{"user", "follows", "user"},
            any_users(kEdges, 8),
            any_users(kEdges, 9),
            edge_features(kEdges)},
           {{"user", "buys", "item"}, any_users(purchases, 10), bought, edge_features(purchases)}}};
}

}  // namespace

SmallFolder::SmallFolder(bool wide_indexes, bool with_hub) {
  GraphInput graph = make_graph(with_hub);
  for (RelationInput& relation : graph.relations) relation.undirected = !with_hub;
  partition_graph(path(), graph, {.parts = kParts, .wide_indexes = wide_indexes});
}

UniqueFd SmallFolder::open_for_writing(const std::string& file) const {
  UniqueFd descriptor(open((path() + "/" + file).c_str(), O_RDWR | O_CLOEXEC));
  if (!descriptor) fail_errno("cannot open {}", quote(file));
  return descriptor;
}

}  // namespace graphfeed::fuzz
