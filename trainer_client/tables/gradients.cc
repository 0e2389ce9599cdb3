#include "graphfeed/trainer_client/tables/gradients.h"

#include <algorithm>

#include "graphfeed/trainer_client/session.h"

namespace graphfeed::client {

void Gradients::add(std::span<const int64_t> ids, const std::function<void(const Array&)>& fill,
                    const Generations& generations) {
  const std::lock_guard lock(mutex_);
  if (collected_ && collected_->sealed) collected_ = nullptr;
  const std::shared_ptr<Collected> all = collected_ ? collected_ : std::make_shared<Collected>();
  const uint64_t used = all->ids.size() * table_.schema().row_bytes();
  const uint64_t needed = used + ids.size() * table_.schema().row_bytes();
  if (!all->rows || all->rows->bytes().size() < needed) {
    const std::shared_ptr<RowBuffer> larger =
        table_.connection()->session()->buffers->take(std::max({needed, 2 * used, usual_bytes_}));
    if (all->rows) std::ranges::copy(all->rows->bytes().first(used), larger->bytes().begin());
    all->rows = larger;
  }
  fill({DType::kFloat32, table_.schema().shape_for(ids.size()), all->rows->bytes().data() + used,
        all->rows});
  all->ids.insert(all->ids.end(), ids.begin(), ids.end());
  all->generations.insert(generations.begin(), generations.end());
  collected_ = all;
}

void Gradients::clear() {
  const std::lock_guard lock(mutex_);
  collected_ = nullptr;
}

std::shared_ptr<Gradients::Collected> Gradients::seal() {
  const std::lock_guard lock(mutex_);
  if (!collected_) return nullptr;
  collected_->sealed = true;
  usual_bytes_ = collected_->ids.size() * table_.schema().row_bytes();
  return collected_;
}

void Gradients::release(const std::shared_ptr<Collected>& taken) {
  const std::lock_guard lock(mutex_);
  if (collected_ == taken) collected_ = nullptr;
}

}  // namespace graphfeed::client
