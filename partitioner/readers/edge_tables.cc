#include "graphfeed/partitioner/readers/edge_tables.h"

#include <algorithm>
#include <numeric>

#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/node_ranks.h"
#include "graphfeed/partitioner/readers/column_names.h"
#include "graphfeed/partitioner/readers/row_filter.h"
#include "graphfeed/partitioner/row_scatter.h"

namespace graphfeed {

bool says_undirected(const std::vector<FeatureInput>& features, const std::string& label) {
  for (const FeatureInput& feature : features) {
    const auto is = [](const char* word) {
      return [word](const std::string& text) { return lower_case(text) == word; };
    };
    if (lower_case(feature.name) != "type" ||
        std::ranges::none_of(feature.categories, is("undirected")))
      continue;
    if (std::ranges::all_of(feature.categories, is("undirected"))) return true;
    refuse(
        "{}: {} calls only some edges undirected; give --directed or --undirected for all, or "
        "write their reverses as rows",
        label, quote(feature.name));
  }
  return false;
}

void mirror_triangle(RelationInput& edges, const std::string& label, Workspace& workspace) {
  std::array<std::optional<uint64_t>, 3> first_row;  // Below, on and above the diagonal.
  const Rows sides =
      spool(workspace, DType::kInt64, edges.sources.shape, [&](const ByteSink& sink) {
        for_each_block(edges.sources, [&](uint64_t first, const Array& block) {
          std::vector<int64_t> others(block.rows());
          edges.destinations.read(first, others.size(), others.data());
          for (uint64_t i = 0; i < others.size(); ++i) {
            const int64_t source = block.values<int64_t>()[i];
            const int side = (source <= others[i]) + (source < others[i]);
            if (!first_row.at(side)) first_row.at(side) = first + i;
            others[i] = side == 1 ? -1 : 0;
          }
          sink(std::as_bytes(std::span(others)));
        });
      });
  if (first_row[0] && first_row[2]) {
    refuse(
        "{} is declared symmetric, and so must have one triangle, but {} is below the diagonal "
        "and {} above; to take the entries as they are, give --directed",
        label, edges.sources.where(*first_row[0]), edges.sources.where(*first_row[2]));
  }
  if (!first_row[1]) return;
  if (!edges.masks.empty())
    refuse(
        "{} has entries on its diagonal, so a split of its edges needs --directed or --undirected",
        label);
  RowFilter off_diagonal(sides.count(), workspace);
  off_diagonal.drop_negative(sides);
  const Rows sources = concatenate({edges.sources, off_diagonal.apply(edges.destinations)});
  edges.destinations = concatenate({edges.destinations, off_diagonal.apply(edges.sources)});
  edges.sources = sources;
  for (FeatureInput& feature : edges.features)
    change_rows(feature,
                [&](const Rows& rows) { return concatenate({rows, off_diagonal.apply(rows)}); });
  edges.undirected = false;
  edges.imported_reverse = edges.name;
}

void check_ends_are_alike(const TableUse& use, const RelationInput& edges, const std::string& path,
                          Workspace& workspace) {
  const InputTable& table = use.table();
  const std::string& source = table.columns[use.roles().ids[0]].name;
  const std::string& destination = table.columns[use.roles().ids[1]].name;
  const auto kinds = kinds_named(source, destination);
  if (!kinds) return;
  const NodeRanks sources({}, "node", {{edges.sources, "edge sources"}}, workspace);
  const Rows others = as_integers(edges.destinations, "edge destinations");
  std::optional<uint64_t> row;
  for_each_block(others, [&](uint64_t first, const Array& block) {
    if (row) return;
    const auto ids = block.values<UserId>();
    const auto shared = std::ranges::find_if(ids, [&](UserId id) { return sources.has(id); });
    if (shared != ids.end()) row = first + (shared - ids.begin());
  });
  if (!row) return;
  const std::string message = std::format(
      "{0}: the columns {1} and {2} name two kinds of thing, and the ID at {3} is in both, so two "
      "things would become one node. If they are one kind, give --src-column {1} --dst-column {2}, "
      "or src= and dst= in gf.Source. Otherwise give each a type, as this GRAPH.yaml does:\n"
      "edges:\n  - relation: [{4}, to, {5}]\n    table: {6}",
      table.label, quote(source), quote(destination), others.where(*row), quote(kinds->one),
      quote(kinds->other), quote(path));
  if (kinds->are_sure) refuse("{}", message);
  workspace.warn(message);
}

std::vector<RelationInput> split_by_relation(RelationInput edges, Workspace& workspace) {
  const FeatureInput names = std::move(edges.features.back());
  edges.features.pop_back();
  const uint64_t count = names.rows.count();
  if (!edges.masks.empty())
    refuse(
        "a table with a column of relations cannot have splits that list edge IDs; give each split "
        "as a column of true and false");
  std::vector<uint64_t> starts(names.categories.size() + 1);
  for_each_block(names.rows, [&](uint64_t row, const Array& block) {
    for (const int64_t code : block.values<int64_t>()) {
      if (code < 0)
        refuse("the edge at {} has no relation; give --fill or fill=", names.rows.where(row));
      ++starts[code + 1], ++row;
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Rows places = spool(workspace, DType::kInt64, names.rows.shape, [&](const ByteSink& sink) {
    std::vector<uint64_t> next = starts;
    for_each_block(names.rows, [&](uint64_t, const Array& block) {
      std::vector<uint64_t> own;
      for (const int64_t code : block.values<int64_t>()) own.push_back(next[code]++);
      sink(std::as_bytes(std::span(own)));
    });
  });
  workspace.begin("sorting the edges by relation", 0);
  change_rows(edges, [&](const Rows& rows) {
    if (rows.count() != count)
      refuse("an edge feature has {} rows for {} edges", rows.count(), count);
    Rows sorted = scatter(workspace, rows, places, count);
    sorted.locator = [rows, places](uint64_t place) {
      uint64_t row = 0;
      for_each_block(places, [&](uint64_t first, const Array& block) {
        const auto some = block.values<uint64_t>();
        if (const auto at = std::ranges::find(some, place); at != some.end())
          row = first + (at - some.begin());
      });
      return rows.where(row);
    };
    return sorted;
  });
  std::vector<RelationInput> relations;
  for (size_t code = 0; code < names.categories.size(); ++code) {
    RelationInput& own = relations.emplace_back(edges);
    own.name.name.replace(own.name.name.find('*'), 1, names.categories[code]);
    change_rows(own, [&](const Rows& rows) {
      return slice(rows, starts[code], starts[code + 1] - starts[code]);
    });
  }
  return relations;
}

}  // namespace graphfeed
