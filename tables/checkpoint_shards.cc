#include "graphfeed/tables/checkpoint_shards.h"

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/versions.h"
#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/tables/checkpoint_folder.h"
#include "graphfeed/tables/initial_rows.h"
#include "graphfeed/tables/row_moves.h"
#include "graphfeed/tables/table_spec.h"

namespace graphfeed::tables {
namespace {

// Calls `visit` with the name, the memory and the row size of each array that a checkpoint stores.
template <typename Visit>
void for_each_array(uint64_t row_bytes, const Shard::Contents& contents, Visit visit) {
  visit("rows", contents.rows, row_bytes);
  for (const auto& [optimizer, steps] : contents.steps) {
    if (const uint64_t factor = state_factor(optimizer).value(); factor > 0)
      visit(optimizer, contents.state.at(optimizer), factor * row_bytes);
  }
}

class ShardLoader {
 public:
  ShardLoader(const v1::Checkpoint& checkpoint, int table, const Shard& shard)
      : checkpoint_(checkpoint),
        table_(table),
        shard_(shard),
        layout_(shard.layout()),
        filled_(layout_->row_count) {}

  void load_part(uint32_t part, const Shard::Contents& contents) {
    const uint64_t count = match_rows(part);
    if (matches_.empty()) return;
    for_each_array(shard_.row_bytes(), contents,
                   [&](const std::string& array, const Mapping& memory, uint64_t row_bytes) {
                     copy_rows(open(part, array, count, row_bytes), count, row_bytes,
                               memory.data());
                   });
  }

  void fill_missing(const Shard::Contents& contents) const {
    const auto missing = std::ranges::count(filled_, false);
    if (missing == 0) return;
    const std::string& noun = layout_->space.noun();
    if (checkpoint_.graph_id() == layout_->book->manifest().graph_id)
      complain(std::format("{} {}s have no row", missing, noun));
    check_may_initialize(noun);
    for (const uint32_t part : shard_.partitions()) {
      const auto start = filled_.begin() + static_cast<int64_t>(layout_->first_rows[part]);
      const auto end = start + static_cast<int64_t>(layout_->space.ranges().size(part));
      for (auto next = start; next != end;) {
        const auto first = std::find(next, end, false);
        next = std::find(first, end, true);
        shard_.fill_rows(*layout_, contents.rows, part, first - start, next - start);
      }
    }
  }

 private:
  struct Match {
    uint64_t in_file;
    uint64_t in_shard;
  };

  [[noreturn]] void complain(const std::string& complaint) const {
    fail(ErrorCode::kDamagedData, "{} of the checkpoint {} is damaged: {}",
         label_of(checkpoint_.tables(table_).table()), quote(checkpoint_.folder()), complaint);
  }

  void check_may_initialize(const std::string& noun) const {
    const v1::TableInfo& info = checkpoint_.tables(table_);
    const std::string lack =
        std::format("{} of the checkpoint {} has no rows for the {}s that have been appended since",
                    label_of(info.table()), quote(checkpoint_.folder()), noun);
    if (!checkpoint_.init_missing())
      refuse(R"({}; to give them their initial rows, load it with missing="init")", lack);
    if (!info.has_initializer() && !info.steps().empty())
      refuse("{}, and does not record their initializer; make the embedding before loading it",
             lack);
  }

  InputFile open(uint32_t part, const std::string& array, uint64_t count,
                 uint64_t row_bytes) const {
    const std::string name = array_file_name(table_, part, array);
    InputFile file = open_file(checkpoint_, name);
    if (checkpoint_.files().at(name).bytes() != saturating_multiply(count, row_bytes))
      complain(std::format("{} does not have {} rows of {} bytes", name, count, row_bytes));
    return file;
  }

  // Returns how many rows the part has.
  uint64_t match_rows(uint32_t part) {
    const std::string bytes =
        open_file(checkpoint_, array_file_name(table_, part, "ids")).read_all();
    if (bytes.size() % sizeof(UserId) != 0) complain("a list of IDs is cut short");
    matches_.clear();
    const std::vector<UserId> ids = rpc::unpack<UserId>(bytes);
    const std::vector<NodeIndex> nodes = layout_->space.find_all(ids);
    if (nodes.size() < ids.size())
      complain(std::format("{} is the ID of no {}", ids[nodes.size()], layout_->space.noun()));
    for (uint64_t i = 0; i < ids.size(); ++i) {
      const auto key = layout_->find_key(nodes[i]);
      if (!key) continue;
      const uint64_t row = layout_->row_of(*key);
      if (filled_[row]) complain(std::format("ID {} has two rows", ids[i]));
      filled_[row] = true;
      matches_.push_back({i, row});
    }
    return ids.size();
  }

  // The whole file is read, for its checksum.
  void copy_rows(InputFile file, uint64_t count, uint64_t row_bytes, std::byte* out) const {
    const uint64_t block_rows = divide_up(kMiB / 2, row_bytes);
    std::vector<std::byte> block(block_rows * row_bytes);
    auto next = matches_.begin();
    for (uint64_t first = 0; first < count; first += block_rows) {
      file.read(std::span(block).first(std::min(block_rows, count - first) * row_bytes));
      const std::span own(next, std::ranges::lower_bound(next, matches_.end(), first + block_rows,
                                                         {}, &Match::in_file));
      move_rows(
          own.size(), row_bytes,
          [&](uint64_t i) { return block.data() + (own[i].in_file - first) * row_bytes; },
          [&](uint64_t i) { return out + own[i].in_shard * row_bytes; });
      next += std::ssize(own);
    }
  }

  const v1::Checkpoint& checkpoint_;
  int table_;
  const Shard& shard_;
  const std::shared_ptr<const Shard::Layout> layout_;
  std::vector<bool> filled_;
  std::vector<Match> matches_;  // For the partition that is being loaded.
};

}  // namespace

void write_image(const v1::Checkpoint& checkpoint, int table, const ShardImage& image,
                 v1::ShardReply& reply) {
  for (const uint32_t part : image.partitions) {
    const auto save = [&](const std::string& array, std::span<const std::byte> bytes) {
      save_file(checkpoint, array_file_name(table, part, array), bytes, *reply.mutable_files());
    };
    const std::vector<UserId> ids = image.layout->space.ids_in(part);
    save("ids", std::as_bytes(std::span(ids)));
    for_each_array(image.row_bytes, image.contents,
                   [&](const std::string& array, const Mapping& memory, uint64_t row_bytes) {
                     save(array, memory.bytes().subspan(image.layout->first_rows[part] * row_bytes,
                                                        ids.size() * row_bytes));
                   });
  }
}

std::optional<ShardImage> take_image(const Book& book, const v1::Checkpoint& checkpoint, int table,
                                     Shard& shard,
                                     const std::function<void(const ShardImage&)>& write_now) {
  std::optional<ShardImage> image;
  shard.grow_to(book);
  shard.freeze(checkpoint.id(), [&](const Shard::Contents& contents) {
    const std::shared_ptr<const Shard::Layout> layout = shard.layout();
    if (const Manifest& own = layout->book->manifest(); own.graph_id != checkpoint.graph_id()) {
      refuse(
          "{} has rows of version {} of the graph, and this is version {}; refresh the graph "
          "before saving",
          label_of(checkpoint.tables(table).table()), own.version(), book->manifest().version());
    }
    const std::optional<Shard::Contents> copy = shard.copy_of(contents);
    image = {layout, shard.partitions(), shard.row_bytes(), copy.value_or(contents)};
    if (!copy) write_now(*std::exchange(image, std::nullopt));
  });
  return image;
}

void load_shard(const v1::Checkpoint& checkpoint, int table, Shard& shard) {
  const std::shared_ptr<const Shard::Layout> layout = shard.layout();
  const Manifest& graph = layout->book->manifest();
  if (const v1::TableInfo& info = checkpoint.tables(table); info.has_initializer()) {
    check_initializer(info.initializer(), info.table());
    shard.set_initializer(info.initializer());
  }
  const auto& steps = checkpoint.tables(table).steps();
  for (const auto& [optimizer, count] : steps) shard.prepare(optimizer);
  shard.restore(checkpoint.id(), [&](Shard::Contents& contents) {
    contents.steps.insert(steps.begin(), steps.end());
    // With the same partitions, a host needs only the files that it wrote.
    const bool same_parts =
        checkpoint.partitioning_id() == partitioning_in(graph.partitioning_id) &&
        checkpoint.partitions() == graph.partition_count;
    ShardLoader loader(checkpoint, table, shard);
    for (uint32_t part = 0; part < checkpoint.partitions(); ++part) {
      if (!same_parts || layout->owns(part)) loader.load_part(part, contents);
    }
    loader.fill_missing(contents);
  });
}

}  // namespace graphfeed::tables
