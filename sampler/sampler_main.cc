// graphfeed-sampler FOLDER VERSION [PARTITION]...
// A server starts this process, which runs commands from the server's socket until that closes.

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>

#include "graphfeed/common/os/allocator.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/truncation_guard.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/sampler/batch/batch_builder.h"
#include "graphfeed/sampler/batch/requests.h"
#include "graphfeed/sampler/cluster/peer_directory.h"
#include "graphfeed/sampler/cluster/remote_views.h"
#include "graphfeed/sampler/rows/cache/row_cache.h"
#include "graphfeed/sampler/rows/row_store.h"
#include "graphfeed/sampler/server_socket.h"
#include "graphfeed/shm/ring.h"

namespace graphfeed {
namespace {

class Sampler {
 public:
  Sampler(std::string folder, std::vector<uint32_t> parts)
      : folder_(std::move(folder)), parts_(std::move(parts)) {}

  // `first` is the version that the server started with.
  void run(uint64_t first) {
    // Map the folder now, as the server did, so that both keep working if it is replaced. A failure
    // here recurs with the first loader, and is reported then.
    try {
      auto version = std::make_unique<Version>(folder_, parts_, first);
      const std::string id = version->opened.book.manifest().partitioning_id;
      versions_[id] = std::move(version);
    } catch (const std::exception&) {
      versions_.clear();
    }
    while (auto message = server_->next_command()) {
      const auto command = parse<v1::SamplerCommand>(message->bytes);
      if (command.has_cancel() || attach(command, message->descriptor)) continue;
      v1::SamplerReport report;
      try {
        const BatchBuilder::Built built = obey(command, message->descriptor);
        report.set_done(built.size);
        *report.mutable_cost() = to_message(built.cost);
      } catch (const std::exception& exception) {
        const Error error = as_error(exception);
        *report.mutable_failure() = to_message(error);
        report.set_lacked_memory(error.code() == ErrorCode::kResourceExhausted &&
                                 (is_growing_ || server_->was_refused() ||
                                  dynamic_cast<const std::bad_alloc*>(&exception)));
      }
      is_growing_ = false;
      report.set_freed_working_memory(should_free_memory(command, report));
      if (report.freed_working_memory()) free_working_memory();
      server_->end(report);
    }
  }

 private:
  struct Version {
    Version(const std::string& folder, const std::vector<uint32_t>& parts,
            std::optional<uint64_t> number)
        : opened(folder, parts, number), store(opened.book, RowStore::User::kSampler) {}

    const GuardedBook opened;
    RowStore store;
    std::optional<PeerDirectory> peers;
    std::shared_ptr<const Cluster> cluster;  // The one that `builder` uses.
    std::unique_ptr<BatchBuilder> builder;
    UniqueFd cache_file;
    v1::RowCacheLayout cache_layout;
  };

  struct Loader {
    Version& version;
    Ring ring;
    LoaderPlan plan;
    EdgeView view;
    std::optional<Ring> previews;
  };

  // Files that the server sends just before the loader that they belong to.
  struct Attachments {
    UniqueFd view_file;
    UniqueFd preview_file;
    v1::RingGeometry preview_ring;
    UniqueFd residency_file;
  };

  // Stores a command's file, and returns false for other kinds of command. These commands get no
  // report, so the files are mapped later, by a command that can report a failure.
  bool attach(const v1::SamplerCommand& command, UniqueFd& descriptor) {
    if (command.has_edge_view()) {
      next_.view_file = std::move(descriptor);
    } else if (command.has_preview_ring()) {
      next_.preview_file = std::move(descriptor);
      next_.preview_ring = command.preview_ring();
    } else if (command.has_residency()) {
      next_.residency_file = std::move(descriptor);
    } else if (command.has_row_cache()) {
      const auto found = versions_.find(command.partitioning_id());
      if (found == versions_.end()) return true;
      found->second->store.set_cache(nullptr);
      found->second->cache_file = std::move(descriptor);
      found->second->cache_layout = command.row_cache();
    } else {
      return false;
    }
    return true;
  }

  // Large working memory is freed after a failure or when loaders are dropped, since the batches
  // that needed it may not recur.
  bool should_free_memory(const v1::SamplerCommand& command,
                          const v1::SamplerReport& report) const {
    constexpr uint64_t kLittle = 8 * kMiB;
    const bool holds_much = server_->granted_working_bytes() > kLittle;
    if (!command.has_drop_loaders()) return report.has_failure() && holds_much;
    return holds_much || command.drop_loaders().free_working_memory();
  }

  void free_working_memory() {
    const WorkScope scope(server_.get());
    for (const auto& [id, version] : versions_) {
      version->builder = nullptr;
      version->cluster = nullptr;
    }
    server_->give_up_working_memory();
    release_freed_memory();
  }

  BatchBuilder::Built obey(const v1::SamplerCommand& command, const UniqueFd& descriptor) {
    if (command.has_build()) return build(command.build());
    if (command.has_add_loader()) add_loader(command.add_loader(), descriptor);
    if (command.has_drop_loaders()) drop(command.drop_loaders());
    return {};
  }

  void drop(const v1::SamplerCommand::DropLoaders& command) {
    const WorkScope scope(server_.get());
    for (const uint64_t handle : command.handles()) loaders_.erase(handle);
    std::erase_if(versions_, [&](const auto& entry) {
      return std::ranges::count(command.kept_versions(), entry.first) == 0;
    });
  }

  Version& open(const std::string& id) {
    if (const auto found = versions_.find(id); found != versions_.end()) return *found->second;
    const auto check = [&](bool is_same) {
      if (is_same) return;
      fail(ErrorCode::kDamagedData, "{} was partitioned again after the server started; restart it",
           quote(folder_));
    };
    check(partitioning_in(read_manifest(folder_).partitioning_id) == partitioning_in(id));
    auto version = std::make_unique<Version>(folder_, parts_, version_in(id));
    check(version->opened.book.manifest().partitioning_id == id);
    return *(versions_[id] = std::move(version));
  }

  void add_loader(const v1::SamplerCommand::AddLoader& loader, const UniqueFd& ring_file) {
    const auto [view_file, preview_file, preview_ring, residency_file] = std::exchange(next_, {});
    Version& version = open(loader.partitioning_id());
    if (residency_file) version.store.attach(residency_file);
    if (!version.peers) {
      version.peers.emplace(version.store,
                            std::vector(loader.peers().begin(), loader.peers().end()),
                            std::chrono::milliseconds(loader.recovery_timeout_ms()));
    }
    Loader added{version, Ring(ring_file, from_message(loader.ring())), from_message(loader.plan()),
                 EdgeView(version.opened.book, view_file)};
    if (preview_file) added.previews.emplace(preview_file, from_message(preview_ring));
    loaders_.emplace(loader.handle(), std::move(added));
  }

  BatchBuilder::Built build(const v1::SamplerCommand::Build& work) {
    const Loader& loader = loaders_.at(work.handle());
    server_->begin(loader.plan.options.job());
    const WorkScope scope(server_.get());
    Version& version = loader.version;
    if (const UniqueFd file = std::exchange(version.cache_file, {})) {
      version.store.set_cache(
          std::make_shared<RowCache>(file, version.cache_layout, version.opened.book));
    }
    const Ring& ring = work.is_preview() ? loader.previews.value() : loader.ring;
    uint64_t reserved = work.reserved_bytes();
    BatchWriter writer(ring.slot(work.slot()), reserved, [&](uint64_t needed) {
      return reserved = grow(ring, work.slot(), reserved, needed);
    });
    const InterruptCheck while_waiting = [&] {
      // A preview gives up at once. Its batch will wait for the lost server, and should not wait
      // twice.
      if (work.is_preview()) fail(ErrorCode::kUnavailable, "a server is out of reach");
      server_->check();
      server_->report_waiting();
    };
    BatchBuilder::Built built;
    const auto attempt = [&](const std::shared_ptr<const Cluster>& cluster, bool is_retry) {
      if (cluster != version.cluster) {
        version.builder = BatchBuilder::create(*cluster);
        version.cluster = cluster;
      }
      // A server that was restarted has lost its views.
      if (is_retry) {
        for (rpc::Call& call : request_view(*cluster, loader.plan.view)) call.wait(while_waiting);
      }
      built = fill(loader, work, writer);
    };
    version.opened.guard.checked([&] { version.peers->run(attempt, while_waiting); });
    built.cost += from_message(work.preview_cost());
    return built;
  }

  static BatchBuilder::Built fill(const Loader& loader, const v1::SamplerCommand::Build& work,
                                  BatchWriter& writer) {
    BatchBuilder& builder = *loader.version.builder;
    const Cluster& cluster = *loader.version.cluster;
    const LoaderPlan& plan = loader.plan;
    if (work.has_preview_slot()) {
      const auto slot = loader.previews.value().slot(work.preview_slot());
      const BatchReader preview(
          slot.first(reinterpret_cast<const BatchHeader*>(slot.data())->size));
      return builder.complete(plan, preview, writer, work.ticket());
    }
    if (!work.has_request()) {
      const SeedTable table(loader.ring.seeds(), plan.seed_extras());
      const BatchSeeds seeds = scheduled_seeds(plan, table, work.epoch(), work.step());
      if (work.is_preview())
        return builder.preview(plan, loader.view, seeds, writer, work.ticket());
      return builder.build(plan, loader.view, seeds, writer,
                           loader.previews ? std::optional(work.ticket()) : std::nullopt);
    }
    const auto build_with = [&](const LoaderPlan& own) {
      return builder.build(own, loader.view, requested_seeds(cluster, own, work.request()), writer,
                           {});
    };
    return plan.batch.links
               ? build_with(plan_for_links(cluster.book().schema(), plan, work.request()))
               : build_with(plan);
  }

  // The server grants the memory, and the sampler does the slow part: allocating the pages.
  uint64_t grow(const Ring& ring, uint32_t slot, uint64_t reserved, uint64_t needed) {
    const ServerSocket::Grant grant = server_->ask_for_slot(needed);
    is_growing_ = true;
    ring.reserve(grant.ring_file, slot, reserved, grant.bytes);
    is_growing_ = false;
    return grant.bytes;
  }

  std::string folder_;
  std::vector<uint32_t> parts_;
  const std::shared_ptr<ServerSocket> server_ = std::make_shared<ServerSocket>();
  std::map<std::string, std::unique_ptr<Version>> versions_;  // By partitioning ID.
  std::map<uint64_t, Loader> loaders_;
  Attachments next_;
  bool is_growing_ = false;  // Stays true if allocating the slot's pages throws.
};

}  // namespace
}  // namespace graphfeed

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("graphfeed-sampler is started by `graphfeed serve`, not by hand\n", stderr);
    return 2;
  }
  // Die with the server. An idle sampler would see its socket close, but a busy one would not.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  graphfeed::keep_freed_memory();
  try {
    std::vector<uint32_t> parts;
    for (int i = 3; i < argc; ++i) parts.push_back(std::stoul(argv[i]));
    graphfeed::Sampler(argv[1], parts).run(std::stoull(argv[2]));
    return 0;
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "graphfeed-sampler: %s\n", exception.what());
    return 1;
  }
}
