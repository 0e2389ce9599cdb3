#include <format>

#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partition_book/verify.h"

namespace graphfeed {
namespace {

void verify_id_range(const PartitionBook& book, uint32_t type) {
  const bool numbered = book.schema().node_types[type].string_ids;
  const std::span<const UserId> ids = book.ids(type).user_ids();
  for (uint64_t index = 0; index < ids.size(); ++index) {
    if (ids[index] >= 0 && (!numbered || ids[index] < std::ssize(ids))) continue;
    book.fail_damaged(array_names::node_ids(type),
                      std::format("entry {} is {}, which is out of range", index, ids[index]));
  }
}

// If the IDs rise strictly, no index comes twice, so the two arrays are also inverse.
void verify_id_order(const PartitionBook& book, uint32_t type) {
  const IdMap& map = book.ids(type);
  UserId previous = -1;
  for (uint64_t rank = 0; rank < map.user_ids().size(); ++rank) {
    const UserId id = map.user_ids()[map.index_at_rank(rank)];
    if (id <= previous) {
      fail_disagreement(book, array_names::nodes_by_id(type), array_names::node_ids(type),
                        std::format("in order of ID, node {} comes after node {}", id, previous));
    }
    previous = id;
  }
}

void verify_strings(const PartitionBook& book, uint32_t type) {
  const std::string offsets_name = array_names::string_offsets(type);
  if (book.arrays().all().at(offsets_name).values<uint64_t>().front() != 0)
    book.fail_damaged(offsets_name, "it does not start at 0");
  const StringIds& strings = book.string_ids(type);
  // Decoding checks the offsets. Check them all first, so that a bad one is not blamed on the text.
  for (uint64_t id = 0; id < strings.count(); ++id) strings.decode(id);

  const auto fail_at = [&](uint64_t id, const char* complaint) {
    fail_disagreement(book, array_names::strings(type), offsets_name,
                      std::format("string {} {}", id, complaint));
  };
  std::string_view before;
  for (uint64_t rank = 0; rank < strings.count(); ++rank) {
    const uint64_t id = strings.id_at_rank(rank);
    const std::string_view string = strings.decode(id);
    if (!is_utf8(string)) fail_at(id, "is not UTF-8");
    if (rank > 0 && before >= string)
      fail_at(id, before == string ? "repeats the one before" : "is out of order");
    before = string;
  }
}

}  // namespace

void verify_nodes(const PartitionBook& book, uint32_t type) {
  verify_id_range(book, type);
  verify_id_order(book, type);
  if (book.schema().node_types[type].string_ids) verify_strings(book, type);
}

}  // namespace graphfeed
