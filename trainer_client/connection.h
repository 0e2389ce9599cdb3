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

// The options of a loader or a sampler that the client resolves itself.
struct ClientOptions {
  Transport transport = Transport::kAuto;
  std::string device = "cpu";
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
};

// A connection to one version of a graph. The C++ and Python Graph classes both wrap this, and
// convert its arrays to tensors. The version cannot be pruned while the connection is open.
//
// Thread-safe. A call that takes an InterruptCheck blocks until the server answers, and runs the
// check while it waits. The check cancels the call by throwing.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // Starts private servers on the folder, and blocks until they are up.
  static std::shared_ptr<Connection> open(const std::string& folder, const OpenOptions& options,
                                          const InterruptCheck& check = never_interrupt);
  // With an empty address, GRAPHFEED_ADDRESS names the server.
  static std::shared_ptr<Connection> connect(const std::string& address,
                                             const ConnectOptions& options,
                                             const InterruptCheck& check = never_interrupt);

  struct Session;
  struct Version;
  // The state that a connection shares with those that refresh() makes from it. Of their versions,
  // it pins only the one from the latest refresh.
  struct Link;
  Connection(std::shared_ptr<Link> link, std::shared_ptr<const Version> version);
  // Throws once the connection is closed.
  std::shared_ptr<Session> session() const;
  const std::shared_ptr<Link>& link() const { return link_; }
  // Returns a connection to the version of the latest refresh.
  static std::shared_ptr<Connection> refreshed_through(const std::shared_ptr<Link>& link);

  // Returns a connection to `version`, or by default to the newest that every server has. Tables
  // move to that version too.
  std::shared_ptr<Connection> refresh(std::optional<int64_t> version,
                                      const InterruptCheck& check = never_interrupt) const;
  uint64_t version() const;
  // Says why a newer version is not in use, if a server has one that it cannot open.
  std::vector<std::string> warnings() const;

  const Schema& schema() const { return schema_; }
  const std::string& address() const;
  // Differs from address() if that server is gone for good and the connection has moved to a peer.
  std::string current_address() const;
  const std::string& graph_id() const;
  uint32_t partition_count() const;
  // Whether the type's IDs run from 0 without gaps.
  bool has_dense_ids(const std::string& type) const;

  // Registers a loader with the server.
  std::shared_ptr<Feed> loader(v1::RegisterLoaderRequest options, const ClientOptions& own,
                               const InterruptCheck& check = never_interrupt);
  // Makes a sampler. `options` lists the labels of both node requests and link requests.
  std::shared_ptr<SamplerFeed> sampler(v1::RegisterLoaderRequest options, const ClientOptions& own,
                                       const InterruptCheck& check = never_interrupt);

  // These three answer in the order of `ids`. find_edges returns two rows: the sources and the
  // destinations.
  Array read_node_feature(const std::string& name, const std::string& type,
                          std::span<const int64_t> ids,
                          const InterruptCheck& check = never_interrupt) const;
  Array read_edge_feature(const std::string& name, const RelationName& relation,
                          std::span<const int64_t> ids,
                          const InterruptCheck& check = never_interrupt) const;
  Array find_edges(const RelationName& relation, std::span<const int64_t> ids,
                   const InterruptCheck& check = never_interrupt) const;

  // Reads rows [first, first + count) of a device cache of `total` rows, in their stored format.
  Array read_cached_rows(uint32_t type, const FeatureSchema& feature, uint64_t total,
                         uint64_t first, uint64_t count, const InterruptCheck& check) const;

  // The IDs of all the type's nodes, or of one partition's, in ascending order.
  Array node_ids(const std::string& type, std::optional<int64_t> partition,
                 const InterruptCheck& check = never_interrupt) const;
  Array partition_of(const std::string& type, std::span<const int64_t> ids,
                     const InterruptCheck& check = never_interrupt) const;
  // Counts, with a row for each node type and then each relation, and a column for each partition.
  Array partition_sizes(const InterruptCheck& check = never_interrupt) const;
  Array in_degrees(const RelationName& relation, std::span<const int64_t> ids,
                   const InterruptCheck& check = never_interrupt) const;
  Array out_degrees(const RelationName& relation, std::span<const int64_t> ids,
                    const InterruptCheck& check = never_interrupt) const;
  Array has_edges(const RelationName& relation, std::span<const int64_t> sources,
                  std::span<const int64_t> destinations,
                  const InterruptCheck& check = never_interrupt) const;

  // These two convert between a type's string IDs and its integer IDs. With `allow_unknown`, an
  // unknown string becomes -1.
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
