#include "graphfeed/partitioner/stored_graph.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/checksum.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"
#include "graphfeed/partitioner/edge_numbering.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {
namespace {

DType index_dtype(const Manifest& manifest) {
  return *find_dtype(DTypeKind::kUnsigned, manifest.index_bytes);
}

// Reading the result throws on an index that is not below `limit`.
Rows checked_indexes(const Rows& stored, uint64_t limit) {
  const Rows indexes = cast(stored, DType::kInt64);
  return convert(
      indexes, DType::kInt64, {},
      [indexes, limit](const std::byte* in, uint64_t first, uint64_t count, std::byte* out) {
        for (uint64_t i = 0; i < count; ++i) {
          if (reinterpret_cast<const uint64_t*>(in)[i] >= limit)
            fail(ErrorCode::kDamagedData, "{} is out of range", indexes.where(first + i));
        }
        std::memcpy(out, in, count * sizeof(uint64_t));
      });
}

// For each number below `count`, its position among `numbers`, or -1.
Rows inverse_of(const Rows& numbers, uint64_t count, Workspace& workspace) {
  return map_integers(scatter(workspace, counting_from(1, numbers.count()), numbers, count),
                      [](int64_t position) { return position - 1; });
}

FeatureInput input_of(const FeatureSchema& feature, Rows rows, std::optional<Rows> ids) {
  FeatureInput input{feature.name, std::move(rows), std::move(ids), feature.categories};
  if (feature.quantization) input.quantized = feature;
  input.time_unit = feature.time_unit;
  return input;
}

}  // namespace

bool is_partition_folder(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path + "/" + file_names::kManifest, unreadable);
}

Rows StoredGraph::array(const std::string& name, DType dtype, const std::vector<int64_t>& row_shape,
                        Workspace& workspace) const {
  const FeatureSchema row{.dtype = dtype, .row_shape = row_shape};
  std::vector<Rows> parts{Rows(dtype, row.shape_for(0), {})};
  for (const Piece& piece : book_->arrays().pieces_of(name)) {
    const auto file = open_input(book_->folder() + "/" + piece.file);
    workspace.begin("checking " + name, piece.bytes);
    Checksum checksum;
    for_each_block(rows_in(file, piece.offset, DType::kUInt8, {static_cast<int64_t>(piece.bytes)}),
                   [&](uint64_t, const Array& block) {
                     checksum.add(block.bytes());
                     workspace.advance(block.rows());
                   });
    if (piece.xxh3 != checksum.to_hex())
      book_->arrays().fail_damaged_file(piece.file, "its checksum is not the one in its manifest");
    if (piece.bytes % row.row_bytes() != 0) book_->fail_damaged(name, "a row is in two pieces");
    parts.push_back(
        rows_in(file, piece.offset, dtype, row.shape_for(piece.bytes / row.row_bytes())));
  }
  Rows rows = concatenate(std::move(parts));
  rows.locator = [book = book_, name](uint64_t row) {
    return std::format("row {} of {}", row, book->arrays().label(name));
  };
  return rows;
}

Rows StoredGraph::column(ColumnId id, const FeatureSchema& schema, Workspace& workspace) const {
  if (schema.quantization) {
    const auto bytes = static_cast<int64_t>(schema.stored_row_bytes());
    return column(id, {.dtype = DType::kUInt8, .row_shape = {bytes}}, workspace);
  }
  const Column& stored = book_->column(id);
  if (stored.row_bytes == 0) return {schema.dtype, schema.shape_for(stored.ranges->total()), {}};
  std::vector<Rows> parts;
  for (const uint32_t part : book_->held()) {
    Rows& rows = parts.emplace_back(
        array(array_names::column(part, id), schema.dtype, schema.row_shape, workspace));
    if (stored.places.empty() || !stored.places[part].of_edges) continue;
    const Rows places = checked_indexes(
        array(array_names::row_places(part, id), DType::kUInt64, {}, workspace), rows.count());
    rows = scatter(workspace, rows, inverse_of(places, rows.count(), workspace), places.count());
  }
  return concatenate(std::move(parts));
}

Rows StoredGraph::ids_by_index(uint32_t type, Workspace& workspace) const {
  return array(array_names::node_ids(type), DType::kInt64, {}, workspace);
}

Rows StoredGraph::node_indexes_by_rank(uint32_t type, Workspace& workspace) const {
  return checked_indexes(
      array(array_names::nodes_by_id(type), index_dtype(manifest()), {}, workspace),
      manifest().schema.node_types[type].count);
}

// Maps node indexes to IDs. The result holds all of the type's IDs in memory.
Rows StoredGraph::ids_at(const Rows& indexes, uint32_t type, Workspace& workspace) const {
  const auto ids = std::make_shared<LargeVector<int64_t>>(
      workspace.load<int64_t>(ids_by_index(type, workspace), "the node IDs"));
  return map_integers(checked_indexes(indexes, ids->size()),
                      [ids](int64_t index) { return (*ids)[index]; });
}

Rows StoredGraph::ids_by_rank(uint32_t type, Workspace& workspace) const {
  return spool(workspace, ids_at(node_indexes_by_rank(type, workspace), type, workspace));
}

std::optional<StringsInput> StoredGraph::strings(uint32_t type, Workspace& workspace) const {
  const NodeTypeSchema& nodes = manifest().schema.node_types[type];
  if (!nodes.string_ids) return std::nullopt;
  StringsInput strings{array(array_names::string_offsets(type), DType::kUInt64, {}, workspace),
                       array(array_names::strings(type), DType::kUInt8, {}, workspace)};
  if (nodes.unsorted_strings) {
    strings.order = array(array_names::string_order(type), DType::kInt64, {}, workspace);
    strings.is_appended = !nodes.own_ids;
  }
  return strings;
}

Rows StoredGraph::edge_ids(uint32_t relation, Workspace& workspace) const {
  return checked_indexes(
      column({ColumnKind::kEdgeId, relation}, {.dtype = DType::kInt64}, workspace),
      manifest().schema.relations[relation].id_count());
}

Rows StoredGraph::edge_indexes_by_id(uint32_t relation, Workspace& workspace) const {
  return inverse_of(edge_ids(relation, workspace), manifest().schema.relations[relation].id_count(),
                    workspace);
}

// The edges' destinations as node indexes, in storage order.
Rows StoredGraph::destinations(uint32_t relation, Workspace& workspace) const {
  const RangeMap& nodes = book_->node_ranges(manifest().listed_type({relation}));
  uint64_t list_count = 0;
  for (const uint32_t part : book_->held())
    list_count += book_->lists({relation}, part).nodes.count();
  auto offsets = workspace.allocate<int64_t>(list_count + 1, "the edges' offsets");
  const bool lists_all = list_count == nodes.total();
  const auto listed = std::make_shared<LargeVector<NodeIndex>>(
      workspace.allocate<NodeIndex>(lists_all ? 0 : list_count, "the edges' offsets"));
  for (uint64_t part = 0, first = 0; part < book_->held().size(); ++part) {
    const SortedSet& set = book_->lists({relation}, part).nodes;
    if (set.count() == 0) continue;
    const std::string name = array_names::offsets(part, {relation});
    const auto own = std::span(offsets).subspan(first, set.count() + 1);
    array(name, DType::kInt64, {}, workspace).read(0, own.size(), own.data());
    const RangeMap& edges = book_->edge_ranges(relation);
    if (own.front() != 0 || !std::ranges::is_sorted(own) ||
        std::cmp_not_equal(own.back(), edges.size(part)))
      book_->fail_damaged(name, "the offsets do not fit the edges");
    for (int64_t& offset : own) offset += static_cast<int64_t>(edges.start(part));
    verify_checksum(*book_, array_names::listed_nodes(part, {relation}));
    if (!lists_all) {
      set.for_each([&](uint64_t list, uint64_t node) {
        (*listed)[first + list] = nodes.start(part) + node;
      });
    }
    first += set.count();
  }
  const Rows lists = runs_of(std::make_shared<LargeVector<int64_t>>(std::move(offsets)));
  return lists_all ? lists
                   : map_integers(lists, [listed](int64_t list) { return (*listed)[list]; });
}

RelationInput StoredGraph::relation_input(uint32_t relation, Workspace& workspace) const {
  const RelationSchema& schema = manifest().schema.relations[relation];
  const bool mirrored = schema.reverse == relation;
  RelationInput input{manifest().schema.relation_name(relation)};
  input.undirected = schema.reverse.has_value();
  input.out_edges = schema.out_edges;
  if (schema.imported_reverse)
    input.imported_reverse = manifest().schema.relation_name(*schema.imported_reverse);

  // Each stored edge's row among the edges that the user gave. Mirror images are left out.
  Rows rows = edge_ids(relation, workspace);
  if (schema.removed > 0 || (mirrored && !schema.append_starts.empty())) {
    const auto numbering = std::make_shared<EdgeNumbering>(schema, rows, workspace);
    input.numbering = numbering;
    rows = spool(workspace,
                 map_integers(rows, [&, blocks = numbering->blocks()](uint64_t id) -> uint64_t {
                   const uint64_t number = numbering->number_of(id);
                   if (!mirrored) return number;
                   return number < blocks.mirror_of(number) ? blocks.given_row_of(number) : -1;
                 }));
  }
  const auto by_id = [&](const Rows& stored) {
    workspace.begin("putting the " + manifest().schema.edge_noun(relation) + "s in order of ID",
                    stored.count());
    return scatter(workspace, stored, rows, mirrored ? schema.count / 2 : schema.count);
  };
  input.destinations =
      by_id(ids_at(destinations(relation, workspace), schema.destination_type, workspace));
  input.sources = by_id(ids_at(
      column({ColumnKind::kEdgeSource, relation}, {.dtype = index_dtype(manifest())}, workspace),
      schema.source_type, workspace));
  for (uint32_t i = 0; i < schema.features.size(); ++i) {
    const FeatureSchema& feature = schema.features[i];
    input.features.push_back(input_of(
        feature, by_id(column({ColumnKind::kEdgeFeature, relation, i}, feature, workspace)), {}));
  }
  return input;
}

GraphInput StoredGraph::to_input(Workspace& workspace) const {
  const Schema& schema = manifest().schema;
  GraphInput input{.typed = schema.typed,
                   .partitioning_id = manifest().partitioning_id,
                   .graph_id = manifest().graph_id,
                   .history = manifest().history};
  for (uint32_t type = 0; type < schema.node_types.size(); ++type) {
    NodeTypeInput& nodes = input.node_types.emplace_back(schema.node_types[type].name, std::nullopt,
                                                         ids_by_rank(type, workspace));
    nodes.strings = strings(type, workspace);
    nodes.from_edges = schema.node_types[type].from_edges;
    const Rows stored_ids = ids_by_index(type, workspace);
    for (const FeatureSchema& feature : schema.node_types[type].features) {
      const ColumnId id{ColumnKind::kNodeFeature, type,
                        static_cast<uint32_t>(nodes.features.size())};
      nodes.features.push_back(input_of(feature, column(id, feature, workspace), stored_ids));
    }
  }
  for (uint32_t relation = 0; relation < schema.relations.size(); ++relation) {
    if (schema.relations[relation].reverse.value_or(relation) >= relation)
      input.relations.push_back(relation_input(relation, workspace));
  }
  return input;
}

}  // namespace graphfeed
