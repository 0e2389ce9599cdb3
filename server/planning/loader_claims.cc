#include "graphfeed/server/planning/loader_claims.h"

#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed {

LoaderClaims::Claim LoaderClaims::claim_here(const v1::ClaimLoaderRequest& request) {
  const Key key{request.job(), request.name(), request.ordinal()};
  LoaderTerms terms(request.terms().begin(), request.terms().end());
  const std::lock_guard lock(mutex_);
  for (auto [other, end] = claims_.equal_range(key); other != end; ++other) {
    const auto& [rank, theirs] = other->second;
    if (rank == request.rank() || theirs == terms) continue;
    if (terms["graph_id"] != LoaderTerms(theirs)["graph_id"]) {
      refuse(
          "rank {} is on another version of the graph than rank {}; give every rank's connect() or "
          "refresh() the same version, or if they belong to different jobs, give connect() a job",
          request.rank(), rank);
    }
    refuse(
        "rank {} disagrees with rank {}: {}; if they belong to different jobs, give connect() a "
        "job",
        request.rank(), rank, describe_differences(terms, theirs, std::format("on rank {}", rank)));
  }
  const auto entry = claims_.emplace(key, std::pair(request.rank(), std::move(terms)));
  return {&entry->second, [this, entry](void*) {
            const std::lock_guard dropping(mutex_);
            claims_.erase(entry);
          }};
}

LoaderClaims::Claim LoaderClaims::claim(const Cluster& cluster,
                                        const v1::RegisterLoaderRequest& loader,
                                        LoaderTerms terms) {
  if (loader.world_size() <= 1) return nullptr;
  // Unnamed loaders on different ranks may be unrelated, so only the graph is compared. On
  // different versions, ranks would split the seeds differently and get different numbers of steps.
  if (loader.name().empty()) {
    if (loader.split() == v1::RegisterLoaderRequest::NONE) return nullptr;
    terms = {{"graph_id", terms.at("graph_id")}};
  }
  // Without a split, each rank has its own seeds, and may have its own random seed.
  if (loader.split() == v1::RegisterLoaderRequest::NONE)
    std::erase_if(terms, [](const auto& term) { return term.first.starts_with("seed"); });

  v1::ClaimLoaderRequest request;
  request.set_job(loader.job());
  request.set_name(loader.name());
  request.set_ordinal(loader.ordinal());
  request.set_rank(loader.rank());
  request.mutable_terms()->insert(terms.begin(), terms.end());
  if (!cluster.referee()) return claim_here(request);
  const auto call = std::make_shared<rpc::Call>(*cluster.referee(), rpc::kClaimLoader, request);
  call->wait_for_head();
  return call;
}

}  // namespace graphfeed
