#include "small_folder.h"

#include <fcntl.h>

#include "graphfeed/common/error.h"
#include "graphfeed/common/random.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/edge_lists.h"
#include "graphfeed/partitioner/append/append.h"
#include "graphfeed/partitioner/partitioner.h"

namespace graphfeed::fuzz {
namespace {

constexpr int64_t kUsers = 24;
constexpr int64_t kSparseUsers = 600;
constexpr int64_t kItems = 6;
constexpr int64_t kEdges = 60;
constexpr int64_t kHubEdges = 2100;
constexpr int64_t kNewUsers = 3;
constexpr int64_t kNewEdges = 6;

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

Array any_users(int64_t users, int64_t size, uint64_t key) {
  return integers(size, [&](int64_t i) { return user_id(any_below(users, key)(i)); });
}

int64_t first_users(const FolderShape& shape) { return shape.sparse ? kSparseUsers : kUsers; }

NodeTypeInput make_users(int64_t first, int64_t count) {
  return {.name = "user",
          .ids = integers(count, [&](int64_t i) { return user_id(first + i); }),
          .features = {
              {"joined", integers(count, any_below(8, 3))},
              {"train", tabulate<uint8_t>(DType::kBool, count, any_below(2, 4))},
              {"x", tabulate<float>(DType::kFloat32, count * 20, any_below(9, 5), {count, 20})}}};
}

std::vector<FeatureInput> edge_features(int64_t edges) {
  return {{"seen", tabulate<uint8_t>(DType::kBool, edges, [](int64_t i) { return i % 4 != 0; })},
          {"weight", tabulate<float>(DType::kFloat32, edges, any_below(8, 1))},
          {"when", tabulate<double>(DType::kFloat64, edges, any_below(8, 2))}};
}

std::vector<RelationInput> make_relations(const FolderShape& shape, int64_t users, int64_t edges,
                                          int64_t hub_edges) {
  const int64_t purchases = edges + hub_edges;
  std::vector<RelationInput> relations{
      {{"user", "follows", "user"},
       any_users(users, edges, 8),
       any_users(users, edges, 9),
       edge_features(edges)},
      {{"user", "buys", "item"},
       any_users(users, purchases, 10),
       integers(purchases, [&](int64_t i) { return i < edges ? i % kItems : 0; }),
       edge_features(purchases)}};
  if (shape.with_hub && shape.appended) {
    relations.back().features.push_back(
        {"text",
         tabulate<float>(DType::kFloat32, purchases * 128, any_below(9, 11), {purchases, 128})});
  }
  for (RelationInput& relation : relations) {
    relation.undirected = !shape.with_hub;
    relation.out_edges = shape.sparse || shape.appended;
  }
  return relations;
}

GraphInput make_graph(const FolderShape& shape) {
  const int64_t count = first_users(shape);
  NodeTypeInput users = make_users(0, count);
  users.assignment = {.rows = integers(count, any_below(SmallFolder::kParts, 6))};
  const NodeTypeInput items{
      .name = "item",
      .features = {{"joined", tabulate<int32_t>(DType::kInt32, kItems, any_below(8, 7))}},
      .assignment = {{.rows = integers(kItems, [](int64_t i) { return i % 2 * 2; })}}};
  GraphInput graph{
      true, {users, items}, make_relations(shape, count, kEdges, shape.with_hub ? kHubEdges : 0)};
  for (uint32_t tag = 0; shape.sparse && tag < kManyRelations; ++tag) {
    graph.relations.push_back({{"user", "tag" + std::to_string(tag), "item"},
                               any_users(count, tag % 3, tag),
                               integers(tag % 3, any_below(kItems, tag))});
  }
  return graph;
}

void append(const std::string& folder, const FolderShape& shape, int64_t round) {
  const int64_t stored = first_users(shape) + round * kNewUsers;
  NodeTypeInput users = make_users(stored, kNewUsers);
  // So that every partition's rows come in several pieces.
  users.assignment = {.rows =
                          integers(kNewUsers, [](int64_t i) { return i % SmallFolder::kParts; })};
  GraphChanges changes{
      .added = {true, {users}, make_relations(shape, stored + kNewUsers, kNewEdges, 0)}};
  for (const RelationInput& relation : changes.added.relations) {
    changes.removed.push_back(
        {relation.name, integers(3, [&](int64_t i) { return 7 * i + 2 * round; })});
  }
  Workspace workspace(folder);
  Appender(folder, workspace).apply(changes);
}

}  // namespace

SmallFolder::SmallFolder(const FolderShape& shape) {
  if (shape.format_1) {
    std::filesystem::copy(FIXTURES "/partitions_v1", path(),
                          std::filesystem::copy_options::recursive);
    return;
  }
  partition_graph(path(), make_graph(shape), {.parts = kParts, .wide_indexes = shape.wide_indexes});
  for (int64_t round = 0; shape.appended && round < 2; ++round) append(path(), shape, round);
}

UniqueFd SmallFolder::open_for_writing(const std::string& file) const {
  UniqueFd descriptor(open((path() + "/" + file).c_str(), O_RDWR | O_CLOEXEC));
  if (!descriptor) fail_errno("cannot open {}", quote(file));
  return descriptor;
}

}  // namespace graphfeed::fuzz
