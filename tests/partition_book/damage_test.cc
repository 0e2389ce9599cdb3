// Damage of kinds that the fuzzers of tests/fuzz look for.

#include <fstream>

#include "graphfeed/partition_book/partition_book.h"
#include "graphfeed/sampler/kernels/neighbor_picker.h"
#include "support/testing.h"

namespace graphfeed {
namespace {

class Damage : public testing::Test {
 protected:
  void write(const std::string& file, const std::string& bytes) const {
    std::ofstream(folder.path() + "/" + file) << bytes;
  }

  template <typename T>
  void overwrite(const std::string& array, const std::vector<T>& values) const {
    const Piece piece = PartitionBook(folder.path()).arrays().pieces_of(array).at(0);
    ASSERT_EQ(piece.bytes, values.size() * sizeof(T));
    std::fstream(folder.path() + "/" + piece.file)
        .seekp(static_cast<std::streamoff>(piece.offset))
        .write(reinterpret_cast<const char*>(values.data()),
               static_cast<std::streamsize>(piece.bytes));
  }

  testing::AssertionResult is_refused(const std::string& text) const {
    return fails_with(ErrorCode::kDamagedData, text, [&] { read_manifest(folder.path()); });
  }

  ShopFolder folder;
};

TEST_F(Damage, AReverseBetweenOtherTypesIsRefused) {
  Manifest manifest = folder.manifest();
  manifest.schema.relations[1].reverse = 0;
  write("graph.json", to_json(manifest));
  EXPECT_TRUE(is_refused(R"(graph.json": the reverse of "buys" must join)"));
}

TEST_F(Damage, DeepNestingDoesNotOverflowTheStack) {
  constexpr size_t kDepth = 200'000;
  write("graph.json",
        R"({"a":)" + std::string(kDepth, '[') + std::string(kDepth, ']') + R"(,"b":0})");
  EXPECT_TRUE(is_refused(R"(graph.json": it is nested too deeply)"));
}

// It takes UndefinedBehaviorSanitizer to see the difference of these overflow.
TEST_F(Damage, IdsOfAnySizeCanBeDescribed) {
  overwrite<UserId>("nodes1.ids", {INT64_MIN, 1});
  EXPECT_EQ(PartitionBook(folder.path()).ids(1).describe_valid(),
            "2 IDs from -9223372036854775808 to 1, with gaps");
}

TEST_F(Damage, SourcesOutOfOrderNameTheFilesThatMayBeAtFault) {
  partition_graph(folder.path(),
                  {.relations = {{{kUntypedNode, kUntypedRelation, kUntypedNode},
                                  integers({0, 1, 1}),
                                  integers({0, 0, 0})}}},
                  {});
  overwrite<uint32_t>("part0/edges0.sources", {0, 1, 0});
  const PartitionBook book(folder.path());
  const std::vector nodes{static_cast<uint32_t>(book.ids(0).find(0).value())};
  const std::vector<Exclusion> exclusions{{0, 0}, {0, 1}};
  Picks<uint32_t> picks;
  const std::string suspects =
      std::format(R"(part0/edges0.sources in "{0}/part0/edges.bin", )"
                  R"(part0/edges0.offsets in "{0}/part0/edges.bin" or "{0}/nodes0.ids.bin")",
                  folder.path());
  EXPECT_TRUE(fails_with(ErrorCode::kDamagedData, suspects, [&] {
    pick_neighbors<uint32_t>(EdgeView(book), {{.fanout = 1, .max_edges = 3}, nodes, {}, exclusions},
                             picks);
  }));
}

}  // namespace
}  // namespace graphfeed
