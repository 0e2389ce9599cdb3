#pragma once

#include "graphfeed/proto/control.pb.h"
#include "graphfeed/proto/rpc/method.h"

// The calls of graphfeed.proto and control.proto.
namespace graphfeed::rpc {

inline constexpr Method<v1::DescribeRequest, v1::DescribeReply> kDescribe{
    "/graphfeed.v1.Graph/Describe"};
inline constexpr Method<v1::RegisterLoaderRequest, v1::RegisterLoaderReply> kRegisterLoader{
    "/graphfeed.v1.Graph/RegisterLoader"};
inline constexpr Method<v1::PullBatchRequest, v1::PullBatchReply> kPullBatch{
    "/graphfeed.v1.Graph/PullBatch"};
inline constexpr Method<v1::CloseLoaderRequest, v1::DataReply> kCloseLoader{
    "/graphfeed.v1.Graph/CloseLoader"};
inline constexpr Method<v1::ReadNodeFeatureRequest, v1::DataReply> kReadNodeFeature{
    "/graphfeed.v1.Graph/ReadNodeFeature"};
inline constexpr Method<v1::ReadEdgeFeatureRequest, v1::DataReply> kReadEdgeFeature{
    "/graphfeed.v1.Graph/ReadEdgeFeature"};
inline constexpr Method<v1::FindEdgesRequest, v1::DataReply> kFindEdges{
    "/graphfeed.v1.Graph/FindEdges"};
inline constexpr Method<v1::EncodeIdsRequest, v1::DataReply> kEncodeIds{
    "/graphfeed.v1.Graph/EncodeIds"};
inline constexpr Method<v1::DecodeIdsRequest, v1::DataReply> kDecodeIds{
    "/graphfeed.v1.Graph/DecodeIds"};
inline constexpr Method<v1::ListNodesRequest, v1::DataReply> kListNodes{
    "/graphfeed.v1.Graph/ListNodes"};
inline constexpr Method<v1::CountByPartitionRequest, v1::DataReply> kCountByPartition{
    "/graphfeed.v1.Graph/CountByPartition"};
inline constexpr Method<v1::FindPartitionsRequest, v1::DataReply> kFindPartitions{
    "/graphfeed.v1.Graph/FindPartitions"};
inline constexpr Method<v1::CountInEdgesRequest, v1::DataReply> kCountInEdges{
    "/graphfeed.v1.Graph/CountInEdges"};
inline constexpr Method<v1::CountInEdgesRequest, v1::DataReply> kCountOutEdges{
    "/graphfeed.v1.Graph/CountOutEdges"};
inline constexpr Method<v1::CheckPairsRequest, v1::DataReply> kCheckPairs{
    "/graphfeed.v1.Graph/CheckPairs"};
inline constexpr Method<v1::StatusRequest, v1::StatusReply> kStatus{"/graphfeed.v1.Graph/Status"};
inline constexpr Method<v1::SampleHopRequest, v1::SampleHopReply> kSampleHop{
    "/graphfeed.v1.Partitions/SampleHop"};
inline constexpr Method<v1::FetchRowsRequest, v1::DataReply> kFetchRows{
    "/graphfeed.v1.Partitions/FetchRows"};
inline constexpr Method<v1::ListMaskedRequest, v1::DataReply> kListMasked{
    "/graphfeed.v1.Partitions/ListMasked"};
inline constexpr Method<v1::FindEdgeIndexesRequest, v1::DataReply> kFindEdgeIndexes{
    "/graphfeed.v1.Partitions/FindEdgeIndexes"};
inline constexpr Method<v1::PrepareViewRequest, v1::DataReply> kPrepareView{
    "/graphfeed.v1.Partitions/PrepareView"};
inline constexpr Method<v1::HasEdgesRequest, v1::DataReply> kHasEdges{
    "/graphfeed.v1.Partitions/HasEdges"};
inline constexpr Method<v1::ClaimLoaderRequest, v1::DataReply> kClaimLoader{
    "/graphfeed.v1.Partitions/ClaimLoader"};
inline constexpr Method<v1::DescribeRequest, v1::HostCard> kGreetHost{"/graphfeed.v1.Hosts/Greet"};
inline constexpr Method<v1::DescribeRequest, v1::Verdict> kWatchHost{"/graphfeed.v1.Hosts/Watch"};
inline constexpr Method<v1::HostCard, v1::DataReply> kAcknowledgeVerdict{
    "/graphfeed.v1.Hosts/Acknowledge"};
inline constexpr Method<v1::Verdict, v1::DataReply> kAnnounceVerdict{
    "/graphfeed.v1.Hosts/Announce"};
inline constexpr Method<v1::AbortRequest, v1::DataReply> kAbortJob{"/graphfeed.v1.Hosts/Abort"};
inline constexpr Method<v1::DescribeRequest, v1::Verdict> kAwaitAbort{
    "/graphfeed.v1.Hosts/AwaitAbort"};
inline constexpr Method<v1::HostProgress, v1::DataReply> kPublishProgress{
    "/graphfeed.v1.Hosts/Publish"};
inline constexpr Method<v1::HostProgress, v1::HostProgress> kAwaitProgress{
    "/graphfeed.v1.Hosts/AwaitProgress"};
inline constexpr Method<v1::DescribeRequest, v1::DataReply> kDropAllTables{
    "/graphfeed.v1.Hosts/DropAllTables"};

}  // namespace graphfeed::rpc
