// graphfeed-sampler FOLDER [PARTITION]...
// Started by a server, whose commands it takes from the socket to its parent until that closes.

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>

#include "graphfeed/common/os/allocator.h"
#include "graphfeed/common/os/child_process.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/truncation_guard.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/batch/batch_builder.h"
#include "graphfeed/sampler/batch/requests.h"
#include "graphfeed/sampler/cluster/peer_directory.h"
#include "graphfeed/sampler/cluster/remote_views.h"
#include "graphfeed/sampler/rows/cache/row_cache.h"
#include "graphfeed/sampler/rows/row_store.h"
#include "graphfeed/shm/ring.h"

namespace graphfeed {
namespace {

class Sampler {
 public:
  Sampler(std::string folder, std::vector<uint32_t> parts)
      : folder_(std::move(folder)), parts_(std::move(parts)) {}

  void run() {
    // Mapped at once, as the server's was, so that both outlast a replacement of the folder.
    std::optional<Error> open_error;
    try {
      guard_.emplace(book_.emplace(folder_, parts_));
      store_.emplace(*book_, RowStore::User::kSampler);
    } catch (const std::exception& exception) {
      open_error = as_error(exception);
    }
    while (auto message = server_.receive()) {
      const auto command = parse<v1::SamplerCommand>(message->bytes);
      if (attach(command, message->descriptor)) continue;
      v1::SamplerReport report;
      try {
        if (open_error) throw Error(*open_error);
        const BatchBuilder::Built built = obey(command, message->descriptor);
        report.set_done(built.size);
        *report.mutable_cost() = to_message(built.cost);
      } catch (const std::exception& exception) {
        const Error error = as_error(exception);
        *report.mutable_failure() = to_message(error);
        report.set_lacked_memory(error.code() == ErrorCode::kResourceExhausted &&
                                 (is_growing_ || dynamic_cast<const std::bad_alloc*>(&exception)));
      }
      is_growing_ = false;
      server_.send(serialize(report));
    }
  }

 private:
  struct Loader {
    Ring ring;
    LoaderPlan plan;
    EdgeView view;
    std::optional<Ring> previews;
  };

  // What comes ahead of a loader.
  struct Attachments {
    UniqueFd view_file;
    UniqueFd preview_file;
    v1::RingGeometry preview_ring;
  };

  // These get no report, so they are mapped only with a command that can report a failure.
  bool attach(const v1::SamplerCommand& command, UniqueFd& descriptor) {
    if (command.has_edge_view()) {
      next_.view_file = std::move(descriptor);
    } else if (command.has_preview_ring()) {
      next_.preview_file = std::move(descriptor);
      next_.preview_ring = command.preview_ring();
    } else if (command.has_residency()) {
      residency_file_ = std::move(descriptor);
    } else if (command.has_row_cache()) {
      if (store_) store_->set_cache(nullptr);
      cache_file_ = std::move(descriptor);
      cache_layout_ = command.row_cache();
    } else {
      return false;
    }
    return true;
  }

  BatchBuilder::Built obey(const v1::SamplerCommand& command, const UniqueFd& descriptor) {
    if (command.has_build()) return build(command.build());
    if (command.has_add_loader()) add_loader(command.add_loader(), descriptor);
    for (const uint64_t handle : command.drop_loaders().handles()) loaders_.erase(handle);
    return {};
  }

  void add_loader(const v1::SamplerCommand::AddLoader& loader, const UniqueFd& ring_file) {
    const auto [view_file, preview_file, preview_ring] = std::exchange(next_, {});
    if (loader.partitioning_id() != book_->manifest().partitioning_id) {
      fail(ErrorCode::kDamagedData, "{} was partitioned again after the server started; restart it",
           quote(folder_));
    }
    if (!peers_) {
      store_->attach(residency_file_);
      peers_.emplace(*store_, std::vector(loader.peers().begin(), loader.peers().end()),
                     std::chrono::milliseconds(loader.recovery_timeout_ms()));
    }
    residency_file_ = {};
    Loader added{Ring(ring_file, from_message(loader.ring())), from_message(loader.plan()),
                 EdgeView(*book_, view_file)};
    if (preview_file) added.previews.emplace(preview_file, from_message(preview_ring));
    loaders_.emplace(loader.handle(), std::move(added));
  }

  BatchBuilder::Built build(const v1::SamplerCommand::Build& work) {
    if (const UniqueFd file = std::exchange(cache_file_, {}))
      store_->set_cache(std::make_shared<RowCache>(file, cache_layout_, *book_));
    const Loader& loader = loaders_.at(work.handle());
    const Ring& ring = work.is_preview() ? loader.previews.value() : loader.ring;
    uint64_t reserved = work.reserved_bytes();
    BatchWriter writer(ring.slot(work.slot()), reserved, [&](uint64_t needed) {
      return reserved = grow(ring, work.slot(), reserved, needed);
    });
    const InterruptCheck while_waiting = [&] {
      // The batch itself will wait for a lost server, and should not wait twice as long.
      if (work.is_preview()) fail(ErrorCode::kUnavailable, "a server is out of reach");
      report_waiting();
    };
    BatchBuilder::Built built;
    const auto attempt = [&](const std::shared_ptr<const Cluster>& cluster, bool is_retry) {
      if (cluster != cluster_) {
        builder_ = BatchBuilder::create(*cluster);
        cluster_ = cluster;
      }
      // A server that was restarted has lost its views.
      if (is_retry) {
        for (rpc::Call& call : request_view(*cluster, loader.plan.view)) call.wait(while_waiting);
      }
      built = fill(loader, work, writer);
    };
    guard_->checked([&] { peers_->run(attempt, while_waiting); });
    built.cost += from_message(work.preview_cost());
    return built;
  }

  BatchBuilder::Built fill(const Loader& loader, const v1::SamplerCommand::Build& work,
                           BatchWriter& writer) {
    const LoaderPlan& plan = loader.plan;
    if (work.has_preview_slot()) {
      const auto slot = loader.previews.value().slot(work.preview_slot());
      const BatchReader preview(
          slot.first(reinterpret_cast<const BatchHeader*>(slot.data())->size));
      return builder_->complete(plan, preview, writer, work.ticket());
    }
    if (!work.has_request()) {
      const SeedTable table(loader.ring.seeds(), plan.seed_extras());
      const BatchSeeds seeds = scheduled_seeds(plan, table, work.epoch(), work.step());
      if (work.is_preview())
        return builder_->preview(plan, loader.view, seeds, writer, work.ticket());
      return builder_->build(plan, loader.view, seeds, writer,
                             loader.previews ? std::optional(work.ticket()) : std::nullopt);
    }
    const auto build_with = [&](const LoaderPlan& own) {
      return builder_->build(own, loader.view, requested_seeds(*cluster_, own, work.request()),
                             writer, {});
    };
    return plan.batch.links ? build_with(plan_for_links(book_->schema(), plan, work.request()))
                            : build_with(plan);
  }

  // Tells the server that this sampler is not stuck.
  void report_waiting() const {
    v1::SamplerReport report;
    report.set_waiting(true);
    server_.send_if_room(serialize(report));
  }

  // The server keeps the accounts. The slow part, getting the pages, is done here.
  uint64_t grow(const Ring& ring, uint32_t slot, uint64_t reserved, uint64_t needed) {
    is_growing_ = true;
    v1::SamplerReport request;
    request.set_needs_bytes(needed);
    server_.send(serialize(request));
    const auto answer = server_.receive();
    if (!answer) fail(ErrorCode::kInternal, "the server is gone");
    const auto grant = parse<v1::SamplerCommand>(answer->bytes).grant();
    if (grant.has_refusal()) throw from_message(grant.refusal());
    ring.reserve(answer->descriptor, slot, reserved, grant.reserved_bytes());
    is_growing_ = false;
    return grant.reserved_bytes();
  }

  std::string folder_;
  std::vector<uint32_t> parts_;
  MessageSocket server_{UniqueFd(kParentSocketFd)};
  std::optional<PartitionBook> book_;
  std::optional<TruncationGuard> guard_;
  std::optional<RowStore> store_;
  std::optional<PeerDirectory> peers_;
  std::shared_ptr<const Cluster> cluster_;  // The one that `builder_` uses.
  std::unique_ptr<BatchBuilder> builder_;
  std::map<uint64_t, Loader> loaders_;
  Attachments next_;
  UniqueFd residency_file_;
  UniqueFd cache_file_;
  v1::RowCacheLayout cache_layout_;
  bool is_growing_ = false;  // It stays so if the slot could not grow.
};

}  // namespace
}  // namespace graphfeed

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("graphfeed-sampler is started by `graphfeed serve`, not by hand\n", stderr);
    return 2;
  }
  // An idle sampler would see its socket close; this ends a busy one too.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  graphfeed::keep_freed_memory();
  try {
    std::vector<uint32_t> parts;
    for (int i = 2; i < argc; ++i) parts.push_back(std::stoul(argv[i]));
    graphfeed::Sampler(argv[1], parts).run();
    return 0;
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "graphfeed-sampler: %s\n", exception.what());
    return 1;
  }
}
