#include "graphfeed/inspector/id_listing.h"

#include <utility>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/escaping.h"
#include "graphfeed/inspector/folder_access.h"
#include "graphfeed/inspector/lookup.h"
#include "graphfeed/inspector/wording.h"

namespace graphfeed {
namespace {

uint32_t choose_type(const Schema& schema, const std::string& name) {
  std::vector<uint32_t> with_strings;
  for (uint32_t type = 0; type < schema.node_types.size(); ++type) {
    if (schema.node_types[type].string_ids) with_strings.push_back(type);
  }
  if (name.empty() && with_strings.size() <= 1) return with_strings.empty() ? 0 : with_strings[0];
  return within("--type", [&] { return schema.find_node_type(name); });
}

std::string as_field(std::string_view string, const IdListingOptions& options) {
  const char doubled = options.csv ? '"' : '\\';
  std::string field;
  for (const char character : string) field.append(character == doubled ? 2 : 1, character);
  if (!options.csv) return printable(field);
  return '"' + (options.to_terminal ? printable(field) : field) + '"';
}

}  // namespace

uint64_t list_ids(const IdListingOptions& options,
                  const std::function<void(const std::string&)>& print) {
  uint64_t formulas = 0;
  const auto field_of = [&](std::string_view string) {
    const bool is_formula = options.csv && string.find_first_of("=+-@\t\r") == 0;
    formulas += is_formula && !options.for_spreadsheet;
    return as_field((is_formula && options.for_spreadsheet ? "'" : "") + std::string(string),
                    options);
  };
  with_book(options.folder, std::vector<uint32_t>(), [&](const PartitionBook& book) {
    const uint32_t type = choose_type(book.schema(), options.type);
    const StringIds& strings = book.string_ids(type);
    // Nothing is printed unless every look-up succeeds.
    std::string lines;
    for (const std::string& string : options.encode)
      lines += std::to_string(encode_string(book, type, string)) + "\n";
    for (const std::string& id : options.decode) {
      const uint64_t number = parse_id_below(id, strings.count(), book.schema().node_noun(type));
      lines += field_of(strings.decode(number)) + "\n";
    }
    if (!lines.empty()) return print(lines);

    const std::string separator = options.csv ? "," : "\t";
    lines = "id" + separator + "string\n";
    for (uint64_t id = 0; id < strings.count(); ++id) {
      lines += std::to_string(id) + separator + field_of(strings.decode(id)) + "\n";
      if (lines.size() >= kMiB) print(std::exchange(lines, {}));
    }
    print(lines);
  });
  return formulas;
}

}  // namespace graphfeed
