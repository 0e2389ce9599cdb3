#pragma once

#include <string>
#include <utility>

#include "graphfeed/trainer_client/tables/table.h"
#include "graphfeed/trainer_client/torch/tensors.h"

namespace graphfeed {

// Writable rows that the servers hold, one for each node of a type. Thread-safe.
class Table {
 public:
  explicit Table(client::Table table) : table_(std::move(table)) {}

  // The name, dtype and row shape.
  const FeatureSchema& schema() const { return table_.schema(); }
  const std::string& name() const { return schema().name; }
  const std::string& type() const { return table_.type(); }
  const std::optional<RelationName>& relation() const { return table_.relation(); }

  // A copy. It is const so that an assignment to it, which would be lost, does not compile.
  // NOLINTNEXTLINE(readability-const-return-type)
  const at::Tensor operator[](const at::Tensor& ids) const {
    return to_tensor(table_.read(to_ids(ids)));
  }
  // Of an ID's rows the last counts. Once this returns, every reader sees them.
  void write(const at::Tensor& ids, const at::Tensor& rows) const {
    table_.write(to_ids(ids), to_array(rows));
  }

  // To NAME.parquet, or to NAME.npy and NAME.ids.npy, on the server's machine.
  void export_to(const std::string& path) const { table_.export_to(path); }
  void drop() const { table_.drop(); }

 private:
  client::Table table_;
};

}  // namespace graphfeed
