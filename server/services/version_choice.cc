#include "graphfeed/server/services/version_choice.h"

#include <algorithm>

#include "graphfeed/common/escaping.h"
#include "graphfeed/server/services/served_call.h"

namespace graphfeed {
namespace {

uint64_t newest_in_common(VersionStore& versions, std::vector<uint64_t> common, bool waits,
                          v1::DescribeReply& reply, const InterruptCheck& check) {
  if (common.size() == 1) return common.front();
  for (const v1::DescribeReply& peer : versions.latest()->peers->list_versions(waits, check)) {
    std::erase_if(common, [&](uint64_t version) {
      return std::ranges::count(peer.graph_versions(), version) == 0;
    });
    for (const std::string& warning : peer.warnings()) {
      if (std::ranges::count(reply.warnings(), warning) == 0) reply.add_warnings(warning);
    }
  }
  if (common.empty())
    refuse("no version of the graph is on every host; send them the folder with `graphfeed sync`");
  return common.back();
}

}  // namespace

VersionStore::Version choose_version(VersionStore& versions, const v1::DescribeRequest& request,
                                     const std::string& address, v1::DescribeReply& reply,
                                     const InterruptCheck& check) {
  if (request.check_peers() || request.require_all_partitions())
    versions.latest()->peers->check_peers(request.require_all_partitions());
  if (request.list_versions() || request.has_newest_after_waiting()) {
    std::vector<std::string> warnings;
    const std::vector<uint64_t> own = versions.list_whole(warnings);
    reply.mutable_graph_versions()->Assign(own.begin(), own.end());
    for (const std::string& warning : warnings)
      reply.add_warnings(printable(std::format("the server at {}: {}", address, warning)));
    if (request.has_newest_after_waiting())
      return versions.find(
          newest_in_common(versions, own, request.newest_after_waiting(), reply, check));
  }
  if (request.has_graph_version()) return versions.find(request.graph_version());
  return find_version(versions, address, request.partitioning_id(), Caller::kTrainer);
}

}  // namespace graphfeed
