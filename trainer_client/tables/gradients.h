#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "graphfeed/trainer_client/tables/table.h"

namespace graphfeed::client {

class RowBuffer;

// Collects one rank's gradients for an embedding until an update takes them. They are copied, as
// they arrive, into the buffer from which the server reads them. Thread-safe.
class Gradients {
 public:
  struct Collected {
    std::vector<int64_t> ids;
    std::shared_ptr<RowBuffer> rows;
    std::set<uint64_t> generations;
    bool sealed = false;
    bool tried = false;  // Whether an update has sent them.
  };

  explicit Gradients(Table table) : table_(std::move(table)) {}

  const Table& table() const { return table_; }

  // Adds a gradient row for each ID, which `fill` writes. If `fill` throws, nothing is added.
  // Gradients left from a failed update are discarded, since that update may have been applied.
  // `generations` comes from Table::look_up.
  void add(std::span<const int64_t> ids, const std::function<void(const Array&)>& fill,
           const Generations& generations = {});
  void clear();

  // Freezes the collected gradients for an update, and returns them. Null if there are none.
  std::shared_ptr<Collected> seal();
  // Discards the gradients that seal() returned, once their update is over.
  void release(const std::shared_ptr<Collected>& taken);

 private:
  const Table table_;
  std::mutex mutex_;
  std::shared_ptr<Collected> collected_;
  uint64_t usual_bytes_ = 0;
};

}  // namespace graphfeed::client
