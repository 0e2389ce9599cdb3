#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graphfeed/trainer_client/tables/saved_job.h"
#include "graphfeed/trainer_client/tables/steps.h"
#include "graphfeed/trainer_client/torch/loader.h"
#include "graphfeed/trainer_client/torch/sampler.h"
#include "graphfeed/trainer_client/torch/table.h"

namespace graphfeed {

// A stored feature. Indexing it with IDs fetches their rows, in that order.
class Feature {
 public:
  using Reader = std::function<Array(std::span<const int64_t>)>;

  Feature(FeatureSchema schema, Reader reader)
      : schema_(std::move(schema)), reader_(std::move(reader)) {}

  const FeatureSchema& schema() const { return schema_; }
  at::Tensor operator[](const at::Tensor& ids) const { return to_tensor(reader_(to_ids(ids))); }

 private:
  FeatureSchema schema_;
  Reader reader_;
};

// Between the strings that one type's nodes were given as and their IDs.
class NodeIds {
 public:
  NodeIds(std::shared_ptr<client::Connection> connection, std::string type)
      : connection_(std::move(connection)), type_(std::move(type)) {}

  bool are_strings() const {
    const Schema& schema = connection_->schema();
    return schema.node_types[schema.find_node_type(type_)].string_ids;
  }
  at::Tensor encode(const std::vector<std::string>& strings) const {
    return to_tensor(connection_->encode_ids(type_, strings));
  }
  std::vector<std::string> decode(const at::Tensor& ids) const {
    return connection_->decode_ids(type_, to_ids(ids));
  }

 private:
  std::shared_ptr<client::Connection> connection_;
  std::string type_;
};

// A served graph. Thread-safe. Copies share the connection, which ends with the last of them and of
// their loaders. Every failure is a graphfeed::Error.
class Graph {
 public:
  // Starts servers and samplers that belong to this process.
  static Graph open(const std::string& folder, const OpenOptions& options = {});
  // Without an address, GRAPHFEED_ADDRESS names the server.
  static Graph connect(const std::string& address = {}, const ConnectOptions& options = {});

  uint64_t version() const { return connection_->version(); }
  // From now on, this object and its tables use that version of the graph, or the newest that every
  // server has. What was made from it before, and its copies, keep theirs. It must not run beside
  // other calls on this object, and ends the references that those have returned.
  uint64_t refresh(std::optional<int64_t> version = {});

  const Schema& schema() const { return connection_->schema(); }
  const std::string& address() const { return connection_->address(); }
  const std::string& graph_id() const { return connection_->graph_id(); }
  uint32_t num_partitions() const { return connection_->partition_count(); }
  bool typed() const { return schema().typed; }
  std::vector<std::string> node_types() const;
  std::vector<RelationName> edge_types() const;
  uint64_t num_nodes(const std::string& type = {}) const;
  uint64_t num_edges(const RelationName& relation = {}) const;

  NodeIds ids(const std::string& type = {}) const { return {connection_, type}; }
  Feature node_feature(const std::string& name, const std::string& type = {}) const;
  Feature edge_feature(const std::string& name, const RelationName& relation = {}) const;
  // The edges' sources and destinations.
  std::pair<at::Tensor, at::Tensor> find_edges(const at::Tensor& ids,
                                               const RelationName& relation = {}) const;

  std::map<std::string, FeatureSchema> node_features(const std::string& type = {}) const;
  std::map<std::string, FeatureSchema> edge_features(const RelationName& relation = {}) const;
  // In rising order.
  at::Tensor node_ids(const std::string& type = {}, std::optional<int64_t> partition = {}) const {
    return to_tensor(connection_->node_ids(type, partition));
  }
  at::Tensor partition_of(const at::Tensor& ids, const std::string& type = {}) const {
    return to_tensor(connection_->partition_of(type, to_ids(ids)));
  }
  // A row for each node type and then each relation, and a column for each partition.
  at::Tensor partition_sizes() const { return to_tensor(connection_->partition_sizes()); }
  at::Tensor in_degrees(const at::Tensor& ids, const RelationName& relation = {}) const {
    return to_tensor(connection_->in_degrees(relation, to_ids(ids)));
  }
  at::Tensor out_degrees(const at::Tensor& ids, const RelationName& relation = {}) const {
    return to_tensor(connection_->out_degrees(relation, to_ids(ids)));
  }
  at::Tensor has_edges(const at::Tensor& sources, const at::Tensor& destinations,
                       const RelationName& relation = {}) const {
    return to_tensor(connection_->has_edges(relation, to_ids(sources), to_ids(destinations)));
  }

  Sampler sampler(const SamplerOptions& options, const SamplerLinkOptions& links = {}) const;
  Loader node_loader(const at::Tensor& ids, const NodeLoaderOptions& options) const;
  Loader node_loader(const std::string& mask, const NodeLoaderOptions& options) const;
  Loader node_loader(const std::vector<NodeSeeds>& seeds, const NodeLoaderOptions& options) const;
  Loader link_loader(const at::Tensor& ids, const LinkLoaderOptions& options) const;
  Loader link_loader(const std::string& mask, const LinkLoaderOptions& options) const;
  Loader link_loader(const std::vector<LinkSeeds>& seeds, const LinkLoaderOptions& options) const;
  // These two take no fanouts.
  Loader walk_loader(const NodeSeeds& seeds, const Walks& walks,
                     const NodeLoaderOptions& options) const;
  Sampler walk_sampler(const Walks& walks, const SamplerOptions& options = {}) const;

  // Attaches to this job's table, or creates it, full of zeroes.
  Table table(const std::string& name, const TableOptions& options = {}) const {
    return Table({connection_, name, options});
  }
  std::vector<TableInfo> tables() const { return client::list_tables(*connection_); }
  // Even a lost one. Returns whether there was one.
  bool drop_table(const std::string& name, const std::string& type = {}) const {
    return client::drop_table(*connection_, name, {.type = type});
  }
  bool drop_edge_table(const std::string& name, const RelationName& relation = {}) const {
    return client::drop_table(*connection_, name, {.relation = relation});
  }
  // With no names, all of the job's. `state` is saved with them. No other rank need call either.
  SaveResult save_tables(const std::string& folder, const std::vector<std::string>& names = {},
                         const std::string& state = {}) const {
    return client::save_tables(*connection_, folder, names, state);
  }
  Checkpoint load_tables(const std::string& folder, const std::vector<std::string>& names = {},
                         MissingRows missing = MissingRows::kError) const {
    return client::load_tables(*connection_, folder, names, never_interrupt, missing);
  }
  // Every rank calls these two. Wait for the last save before the graph is closed.
  client::PendingSave save(const std::string& folder, const JobState& state,
                           const RankOptions& options = {}) const {
    return client::save_job(*connection_, folder, state, options);
  }
  std::optional<ResumedJob> resume(const std::string& folder, const RankOptions& options = {},
                                   MissingRows missing = MissingRows::kError) const {
    return client::resume_job(*connection_, folder, options, missing);
  }
  // Waits for every rank of the job.
  void barrier(const RankOptions& options = {}) const { client::barrier(*connection_, options); }

  // Closes the loaders and samplers too. Tensors already delivered stay valid.
  void close() { connection_->close(); }

 private:
  friend class EmbeddingImpl;

  explicit Graph(std::shared_ptr<client::Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<client::Connection> connection_;
};

}  // namespace graphfeed
