#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graphfeed/trainer_client/loader/feed.h"
#include "graphfeed/trainer_client/options.h"

namespace graphfeed::cuda {
class Device;
}

namespace graphfeed::v1 {
class RegisterLoaderRequest;
}

namespace graphfeed::client {

// A graph without tensors: what the C++ and the Python graphs are both made of. Thread-safe.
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
  explicit Connection(const std::shared_ptr<Session>& session);
  // Throws once the connection is closed.
  std::shared_ptr<Session> session() const;

  const Schema& schema() const { return schema_; }
  const std::string& address() const { return address_; }
  const std::string& graph_id() const { return graph_id_; }
  uint32_t partition_count() const { return partition_count_; }
  // Whether the type's IDs are 0 to one less than their count.
  bool has_dense_ids(const std::string& type) const {
    return dense_ids_.at(schema_.find_node_type(type));
  }

  std::shared_ptr<Feed> node_feed(const std::vector<NodeSeeds>& seeds,
                                  const NodeLoaderOptions& options,
                                  const InterruptCheck& check = never_interrupt);
  std::shared_ptr<Feed> link_feed(const std::vector<LinkSeeds>& seeds,
                                  const LinkLoaderOptions& options,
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

  // Between the strings that a type's nodes were given as and their IDs.
  Array encode_ids(const std::string& type, const std::vector<std::string>& strings,
                   const InterruptCheck& check = never_interrupt) const;
  std::vector<std::string> decode_ids(const std::string& type, std::span<const int64_t> ids,
                                      const InterruptCheck& check = never_interrupt) const;

  // Closes the loaders too, and stops any private servers. Batches already delivered stay valid.
  void close();

 private:
  std::shared_ptr<Feed> add_feed(v1::RegisterLoaderRequest request, Transport transport,
                                 const std::string& device_name, const InterruptCheck& check);
  std::shared_ptr<DeviceFeed> feed_device(const std::shared_ptr<cuda::Device>& device,
                                          const std::shared_ptr<Subscription>& subscription,
                                          const v1::RegisterLoaderRequest& request,
                                          const InterruptCheck& check) const;
  template <typename Method, typename Request>
  Array read(Method method, Request request, Array shaped, const InterruptCheck& check) const;

  ProcessBound<Session> session_;
  std::string address_;
  Schema schema_;
  std::string graph_id_;
  uint32_t partition_count_ = 0;
  std::vector<bool> dense_ids_;
};

}  // namespace graphfeed::client
