#pragma once

#include <memory>

#include "graphfeed/common/array.h"
#include "graphfeed/common/batch_schema.h"
#include "graphfeed/common/schema.h"
#include "graphfeed/shm/batch_reader.h"

namespace graphfeed::client {

struct LoaderSchema {
  Schema graph;
  BatchSchema batch;
};

// The stored feature that a tensor's rows come from, or null if it holds IDs or positions.
const FeatureSchema* feature_of(const Schema& schema, TensorKey key);

// A batch as plain arrays, by position in the schema. Each array is a view, and keeps the whole
// batch's memory alive, except for small ones that a trainer is likely to keep, which are copies.
class BatchView {
 public:
  BatchView(std::shared_ptr<const LoaderSchema> schema, std::span<const std::byte> bytes,
            std::shared_ptr<const void> owner, bool in_ring);

  const std::shared_ptr<const LoaderSchema>& schema() const { return schema_; }
  const BatchHeader& header() const { return reader_.header(); }
  std::span<const std::byte> bytes() const { return reader_.bytes(); }

  // In rising order.
  std::vector<TensorKey> keys() const;
  Array tensor(TensorKey key) const;

 private:
  std::shared_ptr<const LoaderSchema> schema_;
  std::shared_ptr<const void> owner_;
  bool in_ring_;
  BatchReader reader_;
};

}  // namespace graphfeed::client
