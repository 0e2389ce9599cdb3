#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graphfeed/trainer_client/loader/feed.h"
#include "graphfeed/trainer_client/options.h"

namespace graphfeed::v1 {
class RegisterLoaderRequest;
}

namespace graphfeed::client {

class SamplerFeed;

// The options of a loader or a sampler that the client settles itself.
struct ClientOptions {
  Transport transport = Transport::kAuto;
  std::string device = "cpu";
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
};

// One version of a graph, without tensors: what the C++ and the Python graphs are both made of. The
// version cannot be pruned while this is open. Thread-safe.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // Starts servers and samplers that belong to this process.
  static std::shared_ptr<Connection> open(const std::string& folder, const OpenOptions& options,
                                          const InterruptCheck& check = never_interrupt);
  // With an empty address, GRAPHFEED_ADDRESS names the server.
  static std::shared_ptr<Connection> connect(const std::string& address,
                                             const ConnectOptions& options,
                                             const InterruptCheck& check = never_interrupt);

  struct Session;
  struct Version;
  // What the connections to all versions share. It holds only the version of the latest refresh.
  struct Link;
  Connection(std::shared_ptr<Link> link, std::shared_ptr<const Version> version);
  // Throws once the connection is closed.
  std::shared_ptr<Session> session() const;
  const std::shared_ptr<Link>& link() const { return link_; }
  static std::shared_ptr<Connection> refreshed_through(const std::shared_ptr<Link>& link);

  // A connection to that version, or to the newest that every server has. Tables follow it.
  std::shared_ptr<Connection> refresh(std::optional<int64_t> version,
                                      const InterruptCheck& check = never_interrupt) const;
  uint64_t version() const;
  // Why there is no newer version, if a server has one that it cannot open.
  std::vector<std::string> warnings() const;

  const Schema& schema() const { return schema_; }
  const std::string& address() const;
  // Another one, if that server has gone for good and the connection has moved.
  std::string current_address() const;
  const std::string& graph_id() const;
  uint32_t partition_count() const;
  // Whether the type's IDs are 0 to one less than their count.
  bool has_dense_ids(const std::string& type) const;

  std::shared_ptr<Feed> loader(v1::RegisterLoaderRequest options, const ClientOptions& own,
                               const InterruptCheck& check = never_interrupt);
  // `options` has both the labels of nodes and those of links.
  std::shared_ptr<SamplerFeed> sampler(v1::RegisterLoaderRequest options, const ClientOptions& own,
                                       const InterruptCheck& check = never_interrupt);

  // Rows in the order of `ids`. find_edges gives two rows: the sources and the destinations.
  Array read_node_feature(const std::string& name, const std::string& type,
                          std::span<const int64_t> ids,
                          const InterruptCheck& check = never_interrupt) const;
  Array read_edge_feature(const std::string& name, const RelationName& relation,
                          std::span<const int64_t> ids,
                          const InterruptCheck& check = never_interrupt) const;
  Array find_edges(const RelationName& relation, std::span<const int64_t> ids,
                   const InterruptCheck& check = never_interrupt) const;

  // Rows [first, first + count) of a device cache that has `total`, as stored.
  Array read_cached_rows(uint32_t type, const FeatureSchema& feature, uint64_t total,
                         uint64_t first, uint64_t count, const InterruptCheck& check) const;

  // In rising order.
  Array node_ids(const std::string& type, std::optional<int64_t> partition,
                 const InterruptCheck& check = never_interrupt) const;
  Array partition_of(const std::string& type, std::span<const int64_t> ids,
                     const InterruptCheck& check = never_interrupt) const;
  // A row for each node type and then each relation, and a column for each partition.
  Array partition_sizes(const InterruptCheck& check = never_interrupt) const;
  Array in_degrees(const RelationName& relation, std::span<const int64_t> ids,
                   const InterruptCheck& check = never_interrupt) const;
  Array out_degrees(const RelationName& relation, std::span<const int64_t> ids,
                    const InterruptCheck& check = never_interrupt) const;
  Array has_edges(const RelationName& relation, std::span<const int64_t> sources,
                  std::span<const int64_t> destinations,
                  const InterruptCheck& check = never_interrupt) const;

  // Between the strings that a type's nodes were given as and their IDs. An unknown string that is
  // allowed gets -1.
  Array encode_ids(const std::string& type, const std::vector<std::string>& strings,
                   bool allow_unknown = false, const InterruptCheck& check = never_interrupt) const;
  std::vector<std::string> decode_ids(const std::string& type, std::span<const int64_t> ids,
                                      const InterruptCheck& check = never_interrupt) const;

  // Closes the loaders and samplers too, and stops any private servers. Batches already delivered
  // stay valid.
  void close();

 private:
  std::shared_ptr<Link> link_;
  std::shared_ptr<const Version> version_;
  const Schema& schema_;
};

}  // namespace graphfeed::client
