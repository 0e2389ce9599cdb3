#include "graphfeed/trainer_client/torch/graph.h"

#include <cstdio>

#include "graphfeed/trainer_client/loader/loader_request.h"
#include "graphfeed/trainer_client/torch/gpu.h"

namespace graphfeed {
namespace {

template <typename Options>
client::ClientOptions client_options(const Options& options) {
  return {options.transport, resolve_device(options.device), options.rank, options.world_size};
}

template <typename Feed>
std::shared_ptr<Feed> with_warnings_printed(std::shared_ptr<Feed> feed) {
  for (const std::string& warning : feed->warnings())
    std::fprintf(stderr, "graphfeed: %s\n", warning.c_str());
  return feed;
}

std::map<std::string, FeatureSchema> by_name(const std::vector<FeatureSchema>& features) {
  std::map<std::string, FeatureSchema> named;
  for (const FeatureSchema& feature : features) named[feature.name] = feature;
  return named;
}

}  // namespace

Graph Graph::open(const std::string& folder, const OpenOptions& options) {
  return Graph(with_warnings_printed(client::Connection::open(folder, options)));
}

Graph Graph::connect(const std::string& address, const ConnectOptions& options) {
  return Graph(with_warnings_printed(client::Connection::connect(address, options)));
}

uint64_t Graph::refresh(std::optional<int64_t> version) {
  connection_ = with_warnings_printed(connection_->refresh(version));
  return connection_->version();
}

std::vector<std::string> Graph::node_types() const {
  std::vector<std::string> names;
  for (const NodeTypeSchema& type : schema().node_types) names.push_back(type.name);
  return names;
}

std::vector<RelationName> Graph::edge_types() const {
  std::vector<RelationName> names(schema().relations.size());
  for (uint32_t i = 0; i < names.size(); ++i) names[i] = schema().relation_name(i);
  return names;
}

uint64_t Graph::num_nodes(const std::string& type) const {
  return schema().node_types[schema().find_node_type(type)].count;
}

uint64_t Graph::num_edges(const RelationName& relation) const {
  return schema().relations[schema().find_relation(relation)].count;
}

Feature Graph::node_feature(const std::string& name, const std::string& type) const {
  return {schema().node_feature(type, name), [connection = connection_, name, type](auto ids) {
            return connection->read_node_feature(name, type, ids);
          }};
}

Feature Graph::edge_feature(const std::string& name, const RelationName& relation) const {
  return {schema().edge_feature(relation, name),
          [connection = connection_, name, relation](auto ids) {
            return connection->read_edge_feature(name, relation, ids);
          }};
}

std::pair<at::Tensor, at::Tensor> Graph::find_edges(const at::Tensor& ids,
                                                    const RelationName& relation) const {
  const at::Tensor ends = to_tensor(connection_->find_edges(relation, to_ids(ids)));
  return {ends.select(0, 0), ends.select(0, 1)};
}

std::map<std::string, FeatureSchema> Graph::node_features(const std::string& type) const {
  return by_name(schema().node_types[schema().find_node_type(type)].features);
}

std::map<std::string, FeatureSchema> Graph::edge_features(const RelationName& relation) const {
  return by_name(schema().relations[schema().find_relation(relation)].features);
}

Sampler Graph::sampler(const SamplerOptions& options, const SamplerLinkOptions& links) const {
  return Sampler(with_warnings_printed(
      connection_->sampler(client::make_sampler_request(options, links), client_options(options))));
}

Loader Graph::node_loader(const at::Tensor& ids, const NodeLoaderOptions& options) const {
  return node_loader(std::vector{NodeSeeds{to_ids(ids)}}, options);
}

Loader Graph::node_loader(const std::string& mask, const NodeLoaderOptions& options) const {
  return node_loader(std::vector{NodeSeeds{mask}}, options);
}

Loader Graph::node_loader(const std::vector<NodeSeeds>& seeds,
                          const NodeLoaderOptions& options) const {
  return Loader(with_warnings_printed(
      connection_->loader(client::make_loader_request(seeds, options), client_options(options))));
}

Loader Graph::walk_loader(const NodeSeeds& seeds, const Walks& walks,
                          const NodeLoaderOptions& options) const {
  return Loader(with_warnings_printed(
      connection_->loader(client::with_walks(client::make_loader_request({seeds}, options), walks),
                          client_options(options))));
}

Sampler Graph::walk_sampler(const Walks& walks, const SamplerOptions& options) const {
  return Sampler(with_warnings_printed(
      connection_->sampler(client::with_walks(client::make_sampler_request(options, {}), walks),
                           client_options(options))));
}

Loader Graph::link_loader(const at::Tensor& ids, const LinkLoaderOptions& options) const {
  return link_loader(std::vector{LinkSeeds{to_ids(ids)}}, options);
}

Loader Graph::link_loader(const std::string& mask, const LinkLoaderOptions& options) const {
  return link_loader(std::vector{LinkSeeds{mask}}, options);
}

Loader Graph::link_loader(const std::vector<LinkSeeds>& seeds,
                          const LinkLoaderOptions& options) const {
  return Loader(with_warnings_printed(
      connection_->loader(client::make_link_request(seeds, options), client_options(options))));
}

}  // namespace graphfeed
