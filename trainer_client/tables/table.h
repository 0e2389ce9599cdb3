#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graphfeed/trainer_client/connection.h"
#include "graphfeed/trainer_client/tables/table_options.h"

namespace graphfeed::v1 {
class Table;
}

namespace graphfeed::client {

// Identifies the load of a table that rows came from, so that an update can reject stale gradients.
using Generations = std::vector<uint64_t>;

// A handle to a table on the servers. The C++ and Python Table classes both wrap this, and convert
// its arrays to tensors. Thread-safe. Calls block until the servers answer or `check` throws.
class Table {
 public:
  // Both constructors attach to the job's table of that name and type, or create it.
  Table(const std::shared_ptr<Connection>& connection, const std::string& name,
        const TableOptions& options, const InterruptCheck& check = never_interrupt);
  Table(const std::shared_ptr<Connection>& connection, const std::string& name, int64_t dim,
        const EmbeddingOptions& options, const InterruptCheck& check = never_interrupt);

  // The name, dtype and row shape.
  const FeatureSchema& schema() const { return schema_; }
  const std::string& type() const { return type_; }
  // Set for a table of edges, whose type is empty.
  const std::optional<RelationName>& relation() const { return relation_; }
  // A connection to the version of the graph's latest refresh.
  std::shared_ptr<Connection> connection() const { return Connection::refreshed_through(link_); }
  const v1::Table& message() const { return *message_; }

  Array read(std::span<const int64_t> ids, const InterruptCheck& check = never_interrupt) const {
    return look_up(ids, check).first;
  }
  // Like read(), for rows that will get a gradient.
  std::pair<Array, Generations> look_up(std::span<const int64_t> ids,
                                        const InterruptCheck& check = never_interrupt) const;
  void write(std::span<const int64_t> ids, const Array& rows,
             const InterruptCheck& check = never_interrupt) const;
  void export_to(const std::string& path, const InterruptCheck& check = never_interrupt) const;
  void drop(const InterruptCheck& check = never_interrupt) const;

  // Throws unless `dtype` and `shape` fit `count` rows of this table. `what` names the rows in the
  // error.
  void check_rows(const char* what, uint64_t count, DType dtype,
                  const std::vector<int64_t>& shape) const;

 private:
  void open(const std::string& name, const TableOptions& options, const EmbeddingOptions& values,
            const InterruptCheck& check);

  std::shared_ptr<Connection::Link> link_;
  std::shared_ptr<const v1::Table> message_;
  FeatureSchema schema_;
  std::string type_;
  std::optional<RelationName> relation_;
};

// These four act on the tables of the connection's job. With no names, all are saved or loaded.
std::vector<TableInfo> list_tables(const Connection& connection,
                                   const InterruptCheck& check = never_interrupt);
// Returns whether the table existed. Only the type and the relation of `owner` are used.
bool drop_table(const Connection& connection, const std::string& name, const TableOptions& owner,
                const InterruptCheck& check = never_interrupt);
SaveResult save_tables(const Connection& connection, const std::string& folder,
                       const std::vector<std::string>& names, const std::string& state,
                       const InterruptCheck& check = never_interrupt);
Checkpoint load_tables(const Connection& connection, const std::string& folder,
                       const std::vector<std::string>& names,
                       const InterruptCheck& check = never_interrupt,
                       MissingRows missing = MissingRows::kError);

}  // namespace graphfeed::client
