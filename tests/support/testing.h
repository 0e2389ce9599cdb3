#pragma once

#include <gtest/gtest.h>

#include <string>

#include "graphfeed/common/error.h"
#include "graphfeed/partitioner/append/append.h"
#include "graphfeed/partitioner/partitioner.h"
#include "support/temporary_path.h"

namespace graphfeed {

template <typename Action>
testing::AssertionResult fails_with(ErrorCode code, const std::string& text, Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline Array integers(std::vector<int64_t> values) {
  return make_array(DType::kInt64, std::move(values));
}

// Users 0 to 3 follow each other in a ring (edge i is from i + 1 to i), and user i buys item
// 100 + i % 2. A user's "x" is (ID, -ID), and a purchase's "amount" is ten times its ID.
class ShopFolder {
 public:
  explicit ShopFolder(bool wide_indexes = false, bool out_edges = false) {
    const Array x = make_array<float>(DType::kFloat32, {0, 0, 1, -1, 2, -2, 3, -3}, {4, 2});
    const Array odd = make_array<uint8_t>(DType::kBool, {0, 1, 0, 1});
    const Array users = integers({0, 1, 2, 3});
    const GraphInput input{
        true,
        {{.name = "user",
          .features = {{"x", x}, {"odd", odd}},
          .assignment = {{.rows = integers({0, 0, 1, 1})}}},
         {.name = "item", .ids = integers({100, 101}), .assignment = {{.rows = integers({0, 1})}}}},
        {{{"user", "follows", "user"}, integers({1, 2, 3, 0}), users},
         {{"user", "buys", "item"},
          users,
          integers({100, 101, 100, 101}),
          {{"amount", integers({0, 10, 20, 30})}}}}};
    manifest_ = partition_graph(path(), input,
                                {.parts = 2, .wide_indexes = wide_indexes, .out_edges = out_edges})
                    .manifest;
  }

  // Makes version 2. User 4 joins and follows users 0 and 1 (edges 4 and 5), and edge 0 is removed.
  Manifest append() const {
    const NodeTypeInput user{
        .name = "user",
        .ids = integers({4}),
        .features = {{"x", make_array<float>(DType::kFloat32, {4, -4}, {1, 2})},
                     {"odd", make_array<uint8_t>(DType::kBool, {0})}}};
    const RelationName follows{"user", "follows", "user"};
    Workspace workspace(path());
    return Appender(path(), workspace)
        .apply({.added = {true, {user}, {{follows, integers({4, 4}), integers({0, 1})}}},
                .removed = {{follows, integers({0})}}});
  }

  const std::string& path() const { return folder_.path(); }
  // The manifest of version 1.
  const Manifest& manifest() const { return manifest_; }

 private:
  TemporaryPath folder_;
  Manifest manifest_;
};

}  // namespace graphfeed
