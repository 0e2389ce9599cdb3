#include "graphfeed/server/services/lent_memory.h"

#include <fcntl.h>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

LentMemory::LentMemory(EventLoop& loop)
    : listener_(loop,
                [this](const auto& lender,
                       const MessageSocket::Message& offer) -> LocalListener::Conversation {
                  const std::shared_ptr<void> loan = borrow(*lender, offer.descriptor);
                  if (!loan) return nullptr;
                  return [loan](const MessageSocket::Message&) {};
                }) {}

std::shared_ptr<void> LentMemory::borrow(const MessageSocket& lender, const UniqueFd& file) {
  // If the trainer could shrink the file, touching the mapping could raise SIGBUS.
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) return nullptr;
  const Mapping memory = Mapping::shared(file, 0, size_of_file(file));
  const std::string name = random_hex() + random_hex();
  const std::shared_ptr<void> loan(this, [this, name](void*) {
    const std::lock_guard lock(mutex_);
    loans_.erase(name);
  });
  if (const std::lock_guard lock(mutex_); !loans_.emplace(name, memory).second) return nullptr;
  return lender.send(name) ? loan : nullptr;
}

Mapping LentMemory::find(const std::string& name, uint64_t bytes) const {
  const std::lock_guard lock(mutex_);
  const auto loan = loans_.find(name);
  if (loan == loans_.end() || loan->second.size() < bytes)
    refuse("no memory of {} bytes has been lent as {}", bytes, quote(name));
  return loan->second;
}

}  // namespace graphfeed
