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

// The gradients that one rank has for an embedding, until a step takes them. They are copied as
// they come, to where the server reads them. Thread-safe.
class Gradients {
 public:
  struct Collected {
    std::vector<int64_t> ids;
    std::shared_ptr<RowBuffer> rows;
    std::set<uint64_t> generations;
    bool sealed = false;
    bool tried = false;  // Whether a step has sent them.
  };

  explicit Gradients(Table table) : table_(std::move(table)) {}

  const Table& table() const { return table_; }

  // `fill` writes a row for each ID. If it throws, nothing is added. The gradients of a step that
  // failed are given up, since it may have been applied. `generations` came with the look-up.
  void add(std::span<const int64_t> ids, const std::function<void(const Array&)>& fill,
           const Generations& generations = {});
  void clear();

  // For a step. What it returns never changes again, and is null if there are none.
  std::shared_ptr<Collected> seal();
  // Once that step is over.
  void release(const std::shared_ptr<Collected>& taken);

 private:
  const Table table_;
  std::mutex mutex_;
  std::shared_ptr<Collected> collected_;
  uint64_t usual_bytes_ = 0;
};

}  // namespace graphfeed::client
