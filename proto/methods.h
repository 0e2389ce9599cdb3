#pragma once

// The paths of the calls in graphfeed.proto.
namespace graphfeed::rpc {

inline constexpr const char* kDescribe = "/graphfeed.v1.Graph/Describe";
inline constexpr const char* kRegisterLoader = "/graphfeed.v1.Graph/RegisterLoader";
inline constexpr const char* kPullBatch = "/graphfeed.v1.Graph/PullBatch";
inline constexpr const char* kCloseLoader = "/graphfeed.v1.Graph/CloseLoader";
inline constexpr const char* kReadNodeFeature = "/graphfeed.v1.Graph/ReadNodeFeature";
inline constexpr const char* kReadEdgeFeature = "/graphfeed.v1.Graph/ReadEdgeFeature";
inline constexpr const char* kFindEdges = "/graphfeed.v1.Graph/FindEdges";
inline constexpr const char* kEncodeIds = "/graphfeed.v1.Graph/EncodeIds";
inline constexpr const char* kDecodeIds = "/graphfeed.v1.Graph/DecodeIds";
inline constexpr const char* kStatus = "/graphfeed.v1.Graph/Status";
inline constexpr const char* kSampleHop = "/graphfeed.v1.Partitions/SampleHop";
inline constexpr const char* kFetchRows = "/graphfeed.v1.Partitions/FetchRows";
inline constexpr const char* kListMasked = "/graphfeed.v1.Partitions/ListMasked";
inline constexpr const char* kPrepareView = "/graphfeed.v1.Partitions/PrepareView";
inline constexpr const char* kHasEdges = "/graphfeed.v1.Partitions/HasEdges";
inline constexpr const char* kClaimLoader = "/graphfeed.v1.Partitions/ClaimLoader";

// Those in control.proto.
inline constexpr const char* kGreetHost = "/graphfeed.v1.Hosts/Greet";
inline constexpr const char* kWatchHost = "/graphfeed.v1.Hosts/Watch";
inline constexpr const char* kAcknowledgeVerdict = "/graphfeed.v1.Hosts/Acknowledge";
inline constexpr const char* kAnnounceVerdict = "/graphfeed.v1.Hosts/Announce";
inline constexpr const char* kAbortJob = "/graphfeed.v1.Hosts/Abort";
inline constexpr const char* kAwaitAbort = "/graphfeed.v1.Hosts/AwaitAbort";

}  // namespace graphfeed::rpc
