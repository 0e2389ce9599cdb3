#include "graphfeed/server/status/memory_status.h"

#include "graphfeed/common/escaping.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

void add_memory_status(const MemoryBudget& budget, v1::StatusReply& status) {
  using enum MemoryUse;
  const MemoryBudget::Usage used = budget.used();
  status.set_memory_limit_bytes(budget.limits().total);
  status.set_memory_bytes(used.total());
  status.set_ring_limit_bytes(budget.limits().rings);
  status.set_ring_bytes(used.rings());
  status.set_cache_bytes(used[kCaches]);
  for (const auto& [name, usage] : budget.by_job()) {
    v1::StatusReply::Job& job = *status.add_jobs();
    // The name comes from a header, which may hold any bytes. A protobuf string must be UTF-8.
    job.set_name(is_utf8(name) ? name : printable(name));
    job.set_ring_bytes(usage[kRings]);
    job.set_seed_bytes(usage[kSeeds]);
    job.set_sampler_bytes(usage[kSamplers]);
    job.set_view_bytes(usage[kViews]);
    job.set_call_bytes(usage[kCalls]);
    job.set_table_bytes(usage[kTables]);
  }
}

}  // namespace graphfeed
