// The methods of Connection that read the graph.

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"
#include "graphfeed/trainer_client/session.h"

namespace graphfeed::client {
namespace {

// A larger buffer is allocated only after the server has accepted the size.
constexpr uint64_t kLargestEarlyRoom = 1024 * kMiB;

template <typename Request>
Request with_ids(Request request, std::span<const int64_t> ids) {
  check_request_size(ids.size_bytes());
  request.set_ids(rpc::pack(ids));
  return request;
}

std::vector<std::string> unpack_strings(std::string_view payload, size_t count) {
  if (payload.size() < count * sizeof(uint64_t)) rpc::fail_too_short();
  const auto lengths = rpc::unpack<uint64_t>(std::string(payload, 0, count * sizeof(uint64_t)));
  payload.remove_prefix(count * sizeof(uint64_t));
  std::vector<std::string> strings;
  for (const uint64_t length : lengths) {
    if (length > payload.size()) rpc::fail_too_short();
    strings.emplace_back(payload.substr(0, length));
    payload.remove_prefix(length);
  }
  if (!payload.empty()) rpc::fail_too_long();
  return strings;
}

// Reads an answer of known size. Feature rows come through shared memory where possible.
template <typename Request>
Array read(Connection::Session& session, const Connection::Version& version,
           rpc::Method<Request, v1::DataReply> method, Request request, Array shaped,
           const InterruptCheck& check) {
  const v1::DescribeReply& server = session.server->description();
  request.set_partitioning_id(version.id());
  const uint64_t bytes = shaped.byte_count();
  std::shared_ptr<RowBuffer> room;
  session.server->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        room = nullptr;
        bool is_lent = false;
        if constexpr (requires { request.memory(); }) {
          if (!server.memory_socket().empty() && bytes <= kLargestEarlyRoom) {
            room = session.buffers->take(bytes);
            request.set_memory(room->lent_as());
            is_lent = !request.memory().empty();
          }
        }
        rpc::PayloadReader reader;
        const auto on_head = [&](const std::string&) {
          if (!room)
            room = std::make_shared<RowBuffer>(std::make_shared<BufferPool>()->take(bytes));
          if (!is_lent) reader.expect(room->bytes().first(bytes));
        };
        if (is_lent) room->hand_over();
        const v1::DataReply reply =
            rpc::ask(channel, method, request, waiting, {on_head, reader.sink()});
        if (is_lent) room->take_back();
        reader.finish();
        if (!reply.memory_socket().empty()) session.buffers->set_socket(reply.memory_socket());
      },
      check);
  room->deliver();
  shaped.data = room->bytes().data();
  shaped.owner = room;
  return shaped;
}

// Reads an answer whose size only the server knows.
template <typename Request>
std::string read_bytes(Connection::Session& session, const Connection::Version& version,
                       rpc::Method<Request, v1::DataReply> method, Request request,
                       const InterruptCheck& check) {
  request.set_partitioning_id(version.id());
  std::string payload;
  session.server->persist(
      [&](const rpc::Channel& channel, const InterruptCheck& waiting) {
        payload.clear();
        rpc::ask(channel, method, request, waiting,
                 {.on_payload = [&](auto bytes) { payload += rpc::pack(bytes); }});
      },
      check);
  return payload;
}

template <typename Request>
Request about_type(const std::string& type) {
  Request request;
  request.set_node_type(type);
  return request;
}

template <typename Request>
Request about_relation(const RelationName& relation) {
  Request request;
  *request.mutable_relation() = to_message(relation);
  return request;
}

}  // namespace

Array Connection::read_node_feature(const std::string& name, const std::string& type,
                                    std::span<const int64_t> ids,
                                    const InterruptCheck& check) const {
  const FeatureSchema& feature = schema_.node_feature(type, name);
  auto request = with_ids(about_type<v1::ReadNodeFeatureRequest>(type), ids);
  request.set_name(name);
  return read(*session(), *version_, rpc::kReadNodeFeature, std::move(request),
              {feature.dtype, feature.shape_for(ids.size())}, check);
}

Array Connection::read_edge_feature(const std::string& name, const RelationName& relation,
                                    std::span<const int64_t> ids,
                                    const InterruptCheck& check) const {
  const FeatureSchema& feature = schema_.edge_feature(relation, name);
  auto request = with_ids(about_relation<v1::ReadEdgeFeatureRequest>(relation), ids);
  request.set_name(name);
  return read(*session(), *version_, rpc::kReadEdgeFeature, std::move(request),
              {feature.dtype, feature.shape_for(ids.size())}, check);
}

Array Connection::read_cached_rows(uint32_t type, const FeatureSchema& feature, uint64_t total,
                                   uint64_t first, uint64_t count,
                                   const InterruptCheck& check) const {
  auto request = about_type<v1::ReadNodeFeatureRequest>(schema_.node_types[type].name);
  request.set_name(feature.name);
  request.mutable_cached()->set_total(total);
  request.mutable_cached()->set_first(first);
  request.mutable_cached()->set_count(count);
  request.set_quantized(true);
  const auto bytes = static_cast<int64_t>(count * feature.stored_row_bytes());
  return read(*session(), *version_, rpc::kReadNodeFeature, request, {DType::kUInt8, {bytes}},
              check);
}

Array Connection::find_edges(const RelationName& relation, std::span<const int64_t> ids,
                             const InterruptCheck& check) const {
  return read(*session(), *version_, rpc::kFindEdges,
              with_ids(about_relation<v1::FindEdgesRequest>(relation), ids),
              {DType::kInt64, {2, std::ssize(ids)}}, check);
}

Array Connection::node_ids(const std::string& type, std::optional<int64_t> partition,
                           const InterruptCheck& check) const {
  auto request = about_type<v1::ListNodesRequest>(type);
  if (partition) request.set_partition(*partition);
  return make_array(DType::kInt64, rpc::unpack<int64_t>(read_bytes(
                                       *session(), *version_, rpc::kListNodes, request, check)));
}

Array Connection::partition_of(const std::string& type, std::span<const int64_t> ids,
                               const InterruptCheck& check) const {
  return read(*session(), *version_, rpc::kFindPartitions,
              with_ids(about_type<v1::FindPartitionsRequest>(type), ids),
              {DType::kInt64, {std::ssize(ids)}}, check);
}

Array Connection::partition_sizes(const InterruptCheck& check) const {
  const int64_t owners = std::ssize(schema_.node_types) + std::ssize(schema_.relations);
  return read(*session(), *version_, rpc::kCountByPartition, v1::CountByPartitionRequest(),
              {DType::kInt64, {owners, partition_count()}}, check);
}

Array Connection::in_degrees(const RelationName& relation, std::span<const int64_t> ids,
                             const InterruptCheck& check) const {
  return read(*session(), *version_, rpc::kCountInEdges,
              with_ids(about_relation<v1::CountInEdgesRequest>(relation), ids),
              {DType::kInt64, {std::ssize(ids)}}, check);
}

Array Connection::out_degrees(const RelationName& relation, std::span<const int64_t> ids,
                              const InterruptCheck& check) const {
  return read(*session(), *version_, rpc::kCountOutEdges,
              with_ids(about_relation<v1::CountInEdgesRequest>(relation), ids),
              {DType::kInt64, {std::ssize(ids)}}, check);
}

Array Connection::has_edges(const RelationName& relation, std::span<const int64_t> sources,
                            std::span<const int64_t> destinations,
                            const InterruptCheck& check) const {
  check_request_size(sources.size_bytes() + destinations.size_bytes());
  auto request = about_relation<v1::CheckPairsRequest>(relation);
  request.mutable_pairs()->set_sources(rpc::pack(sources));
  request.mutable_pairs()->set_destinations(rpc::pack(destinations));
  return read(*session(), *version_, rpc::kCheckPairs, std::move(request),
              {DType::kBool, {std::ssize(sources)}}, check);
}

Array Connection::encode_ids(const std::string& type, const std::vector<std::string>& strings,
                             bool allow_unknown, const InterruptCheck& check) const {
  auto request = about_type<v1::EncodeIdsRequest>(type);
  request.mutable_strings()->Assign(strings.begin(), strings.end());
  request.set_allow_unknown(allow_unknown);
  return read(*session(), *version_, rpc::kEncodeIds, std::move(request),
              {DType::kInt64, {std::ssize(strings)}}, check);
}

std::vector<std::string> Connection::decode_ids(const std::string& type,
                                                std::span<const int64_t> ids,
                                                const InterruptCheck& check) const {
  return unpack_strings(read_bytes(*session(), *version_, rpc::kDecodeIds,
                                   with_ids(about_type<v1::DecodeIdsRequest>(type), ids), check),
                        ids.size());
}

}  // namespace graphfeed::client
