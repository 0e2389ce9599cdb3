#include "graphfeed/partitioner/dgl/graph_file.h"

#include <utility>

#include "graphfeed/partitioner/dgl/damage.h"
#include "graphfeed/partitioner/dgl/tensor_file.h"

namespace graphfeed::dgl {
namespace {

constexpr uint64_t kFileMagic = 0xDD2E4FF046B4A13F;
constexpr uint64_t kGraphMagic = 0xDD589FBE35224ABF;
constexpr uint64_t kSchemaMagic = 0xDD3C5FFE20046ABF;
constexpr uint64_t kRelationMagic = 0xDD2E60F0F6B4A127;
constexpr uint64_t kCooMagic = 0xDD61FFD305DFF127;
constexpr uint64_t kCompressedMagic = 0xDD6CD31205DFF127;
constexpr uint64_t kHeaderBytes = 4096;

// As bits of the set of stored layouts.
enum Layout : uint64_t { kCoo = 1, kCsr = 2, kCsc = 4 };

struct Matrix {
  Layout layout;
  Rows rows;  // Offsets, unless it is COO.
  Rows columns;
  Rows order;  // Each entry's local edge ID; empty if that is its position.
};

Matrix read_matrix(Cursor& cursor, Layout layout) {
  cursor.expect(layout == kCoo ? kCooMagic : kCompressedMagic, "a matrix");
  cursor.skip(2 * sizeof(int64_t));  // Its size.
  Matrix matrix{layout, cursor.tensor(), cursor.tensor(), cursor.tensor()};
  cursor.skip(layout == kCoo ? 2 : 1);  // Whether it is sorted.
  return matrix;
}

void skip_schema(Cursor& cursor) {
  cursor.expect(kSchemaMagic, "a graph's schema");
  read_matrix(cursor, kCsr);
}

uint64_t read_layout_set(Cursor& cursor) {
  constexpr uint64_t kIsSet = uint64_t{1} << 32;
  const uint64_t code = cursor.number();
  if (code > kIsSet && code <= (kIsSet | kCoo | kCsr | kCsc)) return code - kIsSet;
  // DGL 0.9 stores only one layout, and numbers the layouts from 1.
  if (code < 1 || code > 3) damaged("its stored layouts have the unknown code {:#x}", code);
  return uint64_t{1} << (code - 1);
}

Matrix read_first_matrix(Cursor& cursor) {
  cursor.expect(kRelationMagic, "a relation");
  const uint64_t stored = read_layout_set(cursor);
  cursor.skip(sizeof(uint64_t));  // The permitted layouts.
  std::vector<Matrix> matrices;
  for (const Layout layout : {kCoo, kCsr, kCsc}) {
    if ((stored & layout) == 0) continue;
    skip_schema(cursor);
    matrices.push_back(read_matrix(cursor, layout));
  }
  return matrices.front();
}

Rows read_ids(Cursor& cursor, const std::string& noun, uint64_t count) {
  cursor.expect(1, "a list of one table");
  const Table columns = cursor.table();
  if (!columns.contains("_ID")) damaged(R"(its {}s have no "_ID", so it is not a partition)", noun);
  return integer_column(columns.at("_ID"), "the " + noun + " IDs", count);
}

// Looking each entry up in `ids` would take memory that grows with the edges. There is no need,
// since DGL puts the inner edges first and in order.
Rows ids_by_entry(const Rows& ids, const Rows& order, Range inner, Workspace& workspace) {
  workspace.begin("checking edge IDs", ids.count());
  const auto check = [&](uint64_t edge, uint64_t id) {
    if (edge < inner.size() ? id == inner.start + edge : !inner.holds(id)) return;
    damaged("local edge {} has the ID {}, and the edges {} to {} must come first, in order", edge,
            id, inner.start, inner.end - 1);
  };
  for_each_row(workspace, check, ids);
  return convert(integer_column(order, "the matrix's edge numbers", ids.count()), DType::kInt64, {},
                 [inner](const std::byte* in, uint64_t, uint64_t count, std::byte* out) {
                   for (uint64_t i = 0; i < count; ++i) {
                     const uint64_t edge = reinterpret_cast<const uint64_t*>(in)[i];
                     reinterpret_cast<uint64_t*>(out)[i] =
                         edge < inner.size() ? inner.start + edge : UINT64_MAX;
                   }
                 });
}

}  // namespace

LocalGraph read_graph_file(std::shared_ptr<const DiskFile> file, Range inner_edges,
                           Workspace& workspace) {
  Cursor cursor(std::move(file));
  cursor.expect(kFileMagic, "a file of DGL's graphs");
  cursor.expect(2, "the version number 2");
  cursor.expect(2, "the number of the class DGLHeteroGraph");
  cursor.expect(1, "a list of one graph");
  cursor.move_to(kHeaderBytes);
  cursor.move_to(cursor.number());
  cursor.expect(kGraphMagic, "a graph");
  skip_schema(cursor);
  cursor.expect(1, "a list of one relation");
  const Matrix matrix = read_first_matrix(cursor);
  cursor.expect(1, "a list of one node count");
  const uint64_t nodes = cursor.number();
  const uint64_t edges = matrix.columns.count();

  LocalGraph graph{.node_ids = read_ids(cursor, "node", nodes)};
  graph.edge_ids = read_ids(cursor, "edge", edges);
  if (matrix.order.count() > 0)
    graph.edge_ids = ids_by_entry(*graph.edge_ids, matrix.order, inner_edges, workspace);
  graph.sources = matrix.layout == kCoo ? integer_column(matrix.rows, "the matrix's rows", edges)
                                        : expand_offsets(matrix.rows, nodes, edges, workspace);
  graph.destinations = integer_column(matrix.columns, "the matrix's columns", edges);
  if (matrix.layout == kCsc) std::swap(graph.sources, graph.destinations);
  return graph;
}

}  // namespace graphfeed::dgl
