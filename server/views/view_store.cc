#include "graphfeed/server/views/view_store.h"

#include <list>

#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/cluster/remote_views.h"
#include "graphfeed/server/views/view_builder.h"

namespace graphfeed {

ViewStore::ViewStore(const PartitionBook& book) {
  views_.emplace("", SharedView{{}, EdgeView(book)});
}

const SharedView* ViewStore::look_up(const v1::EdgeViewSpec& spec) {
  const std::lock_guard lock(mutex_);
  const auto found = views_.find(serialize(spec));
  return found == views_.end() ? nullptr : &found->second;
}

const SharedView& ViewStore::find(const v1::EdgeViewSpec& spec) {
  const SharedView* view = look_up(spec);
  if (!view) fail(ErrorCode::kUnavailable, "the view has not been prepared");
  return *view;
}

const SharedView& ViewStore::prepare_here(const Cluster& cluster, const v1::EdgeViewSpec& spec) {
  if (const SharedView* view = look_up(spec)) return *view;
  const std::lock_guard building(building_);
  if (const SharedView* view = look_up(spec)) return *view;
  UniqueFd file = build_view(cluster, spec);
  EdgeView view(cluster.book(), file);
  const std::lock_guard lock(mutex_);
  return views_.emplace(serialize(spec), SharedView{std::move(file), std::move(view)})
      .first->second;
}

const SharedView& ViewStore::prepare_everywhere(const Cluster& cluster,
                                                const v1::EdgeViewSpec& spec) {
  std::list<rpc::Call> calls = request_view(cluster, spec);
  const SharedView& view = prepare_here(cluster, spec);
  for (rpc::Call& call : calls) call.wait();
  return view;
}

}  // namespace graphfeed
