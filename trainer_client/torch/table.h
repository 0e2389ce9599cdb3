#pragma once

#include <string>
#include <utility>

#include "graphfeed/trainer_client/tables/table.h"
#include "graphfeed/trainer_client/torch/tensors.h"

namespace graphfeed {

// Writable rows that the servers hold, one for each node of a type or each edge of a relation.
// Thread-safe. Reads and writes block until the servers answer. See docs/guides/tables.md.
class Table {
 public:
  explicit Table(client::Table table) : table_(std::move(table)) {}

  // The name, dtype and row shape.
  const FeatureSchema& schema() const { return table_.schema(); }
  const std::string& name() const { return schema().name; }
  // The node type. It is empty for a table of edges, which has a relation instead.
  const std::string& type() const { return table_.type(); }
  const std::optional<RelationName>& relation() const { return table_.relation(); }

  // Returns a copy of the rows. The result is const so that `table[ids] = rows`, which would change
  // only the copy, does not compile.
  // NOLINTNEXTLINE(readability-const-return-type)
  const at::Tensor operator[](const at::Tensor& ids) const {
    return to_tensor(table_.read(to_ids(ids)));
  }
  // Writes a row for each ID. If an ID is repeated, its last row is kept. Once this returns, every
  // reader sees the rows.
  void write(const at::Tensor& ids, const at::Tensor& rows) const {
    table_.write(to_ids(ids), to_array(rows));
  }

  // Writes the table to NAME.parquet, or to NAME.npy and NAME.ids.npy, on the server's machine.
  void export_to(const std::string& path) const { table_.export_to(path); }
  // Deletes the table from the servers.
  void drop() const { table_.drop(); }

 private:
  client::Table table_;
};

}  // namespace graphfeed
