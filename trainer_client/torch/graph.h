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

// A stored feature. Indexing it with IDs fetches their rows from the servers, in the order of the
// IDs, and blocks until they arrive.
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

// Converts between the strings by which one type's nodes were given and their integer IDs.
class NodeIds {
 public:
  NodeIds(std::shared_ptr<client::Connection> connection, std::string type)
      : connection_(std::move(connection)), type_(std::move(type)) {}

  // Whether the type's nodes were given as strings.
  bool are_strings() const {
    const Schema& schema = connection_->schema();
    return schema.node_types[schema.find_node_type(type_)].string_ids;
  }
  // Throws if a string is not a node's.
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

// A connection to a partitioned graph, from which loaders, samplers and tables are made.
// Thread-safe, except for refresh(). Every failure is thrown as a graphfeed::Error.
//
// Copies share the connection, which ends when the last copy and the last of their loaders are
// destroyed. A process that is forked after a graph was opened cannot use Graphfeed.
//
// A call that needs a server blocks until it is answered. If the connection fails, the call is
// retried until the server's recovery timeout. A node type or relation may be left out if the graph
// has only one.
class Graph {
 public:
  // Opens a partition folder by starting private servers, which end with the graph or with this
  // process. Blocks until they are up.
  static Graph open(const std::string& folder, const OpenOptions& options = {});
  // Connects to a running server at "HOST:PORT", and waits up to `options.timeout` for it to come
  // up. Without an address, GRAPHFEED_ADDRESS names the server.
  static Graph connect(const std::string& address = {}, const ConnectOptions& options = {});

  // The version of the graph that this object uses. It cannot be pruned while it is in use.
  uint64_t version() const { return connection_->version(); }
  // Moves this object and its tables to `version`, or by default to the newest version that every
  // server has, and returns the version's number. Copies of this object, and the loaders, samplers
  // and features already made from it, stay on their version.
  //
  // It must not run at the same time as any other call on this object, and it invalidates the
  // references that earlier calls have returned.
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

  // The mapping between a type's string IDs and its integer IDs.
  NodeIds ids(const std::string& type = {}) const { return {connection_, type}; }
  // These two return an object that reads a stored feature's rows by node ID or by edge ID.
  Feature node_feature(const std::string& name, const std::string& type = {}) const;
  Feature edge_feature(const std::string& name, const RelationName& relation = {}) const;
  // Returns the sources and the destinations of the edges with these IDs.
  std::pair<at::Tensor, at::Tensor> find_edges(const at::Tensor& ids,
                                               const RelationName& relation = {}) const;

  // These two list the stored features by name, with their dtypes and row shapes.
  std::map<std::string, FeatureSchema> node_features(const std::string& type = {}) const;
  std::map<std::string, FeatureSchema> edge_features(const RelationName& relation = {}) const;
  // The IDs of all the type's nodes, or of one partition's, in ascending order.
  at::Tensor node_ids(const std::string& type = {}, std::optional<int64_t> partition = {}) const {
    return to_tensor(connection_->node_ids(type, partition));
  }
  // The partition that holds each node, with its features and in-edges.
  at::Tensor partition_of(const at::Tensor& ids, const std::string& type = {}) const {
    return to_tensor(connection_->partition_of(type, to_ids(ids)));
  }
  // Counts nodes and edges by partition. The result has a row for each node type and then one for
  // each relation, and a column for each partition.
  at::Tensor partition_sizes() const { return to_tensor(connection_->partition_sizes()); }
  // How many of the relation's edges end at each node.
  at::Tensor in_degrees(const at::Tensor& ids, const RelationName& relation = {}) const {
    return to_tensor(connection_->in_degrees(relation, to_ids(ids)));
  }
  // How many of the relation's edges start at each node. The folder must have stored out-edges or
  // added reverses.
  at::Tensor out_degrees(const at::Tensor& ids, const RelationName& relation = {}) const {
    return to_tensor(connection_->out_degrees(relation, to_ids(ids)));
  }
  // A bool for each pair: whether the relation has an edge from the source to the destination.
  at::Tensor has_edges(const at::Tensor& sources, const at::Tensor& destinations,
                       const RelationName& relation = {}) const {
    return to_tensor(connection_->has_edges(relation, to_ids(sources), to_ids(destinations)));
  }

  // Makes a Sampler, which builds batches on demand. See docs/guides/requests.md.
  Sampler sampler(const SamplerOptions& options, const SamplerLinkOptions& links = {}) const;
  // Makes a loader whose seeds are nodes: a tensor of IDs, the name of a stored mask, or a
  // NodeSeeds for each type. Throws at once if an option is wrong. See docs/guides/loaders.md.
  Loader node_loader(const at::Tensor& ids, const NodeLoaderOptions& options) const;
  Loader node_loader(const std::string& mask, const NodeLoaderOptions& options) const;
  Loader node_loader(const std::vector<NodeSeeds>& seeds, const NodeLoaderOptions& options) const;
  // Makes a loader whose seeds are links: a tensor of edge IDs, the name of a stored mask, or a
  // LinkSeeds for each relation. See docs/guides/links.md.
  Loader link_loader(const at::Tensor& ids, const LinkLoaderOptions& options) const;
  Loader link_loader(const std::string& mask, const LinkLoaderOptions& options) const;
  Loader link_loader(const std::vector<LinkSeeds>& seeds, const LinkLoaderOptions& options) const;
  // These two make a loader and a sampler whose batches hold random walks. Their options must have
  // no fanouts. See docs/guides/walks.md.
  Loader walk_loader(const NodeSeeds& seeds, const Walks& walks,
                     const NodeLoaderOptions& options) const;
  Sampler walk_sampler(const Walks& walks, const SamplerOptions& options = {}) const;

  // Attaches to this job's table of that name, or creates the table and fills it with zeros. See
  // docs/guides/tables.md.
  Table table(const std::string& name, const TableOptions& options = {}) const {
    return Table({connection_, name, options});
  }
  // Lists this job's tables.
  std::vector<TableInfo> tables() const { return client::list_tables(*connection_); }
  // These two delete a table of nodes or of edges, even if its rows have been lost. They return
  // whether the table existed.
  bool drop_table(const std::string& name, const std::string& type = {}) const {
    return client::drop_table(*connection_, name, {.type = type});
  }
  bool drop_edge_table(const std::string& name, const RelationName& relation = {}) const {
    return client::drop_table(*connection_, name, {.relation = relation});
  }
  // Saves the named tables, or with no names all of the job's, together with the bytes of `state`.
  // Blocks until they are written. One rank may call this alone.
  SaveResult save_tables(const std::string& folder, const std::vector<std::string>& names = {},
                         const std::string& state = {}) const {
    return client::save_tables(*connection_, folder, names, state);
  }
  // Loads the named tables, or with no names all of them, from a checkpoint. One rank may call this
  // alone.
  Checkpoint load_tables(const std::string& folder, const std::vector<std::string>& names = {},
                         MissingRows missing = MissingRows::kError) const {
    return client::load_tables(*connection_, folder, names, never_interrupt, missing);
  }
  // Saves the job's tables and `state`. Every rank must call it. It returns once the servers have
  // copied the tables, and they write the copies in the background. Call wait() on the result of
  // the last save before you close the graph. See docs/guides/resuming.md.
  client::PendingSave save(const std::string& folder, const JobState& state,
                           const RankOptions& options = {}) const {
    return client::save_job(*connection_, folder, state, options);
  }
  // Loads the job's tables and returns the saved state, or nothing if the folder has no checkpoint
  // yet. Every rank must call it, after it has made its tables.
  std::optional<ResumedJob> resume(const std::string& folder, const RankOptions& options = {},
                                   MissingRows missing = MissingRows::kError) const {
    return client::resume_job(*connection_, folder, options, missing);
  }
  // Blocks until every rank of the job has called it, and throws after `options.timeout`.
  void barrier(const RankOptions& options = {}) const { client::barrier(*connection_, options); }

  // Closes the connection for all copies, with its loaders and samplers, and stops any private
  // servers. Tensors already delivered stay valid.
  void close() { connection_->close(); }

 private:
  friend class EmbeddingImpl;

  explicit Graph(std::shared_ptr<client::Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<client::Connection> connection_;
};

}  // namespace graphfeed
