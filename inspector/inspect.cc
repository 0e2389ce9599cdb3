#include "graphfeed/inspector/inspect.h"

#include <fcntl.h>

#include "graphfeed/common/error.h"
#include "graphfeed/common/relation_flag.h"
#include "graphfeed/common/text.h"
#include "graphfeed/inspector/folder_access.h"
#include "graphfeed/inspector/html_page.h"
#include "graphfeed/inspector/json_report.h"
#include "graphfeed/inspector/lookup_sections.h"
#include "graphfeed/inspector/survey_sections.h"

namespace graphfeed {
namespace {

uint32_t find_type(const Schema& schema, const std::string& name) {
  return within("--type", [&] { return schema.find_node_type(name); });
}

void write_page(const std::string& path, const std::string& html) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) fail_errno("cannot write {}", quote(path));
  write_all(file, std::as_bytes(std::span(html)), path);
}

std::string inspect_whole(const PartitionBook& book, const InspectOptions& options) {
  const bool estimates = !options.batch.fanouts.empty();
  std::optional<uint32_t> seed_type;
  if (!options.type.empty()) seed_type = find_type(book.schema(), options.type);
  if (seed_type && !estimates) refuse("--type needs --node or --fanouts");

  Report report{book, TrainMask(book.schema(), options.train_mask)};
  report.survey = survey_folder(book, report.mask);
  report.warnings = find_warnings(book, report.mask, report.survey);
  if (estimates) report.batches = estimate_batches(book, options.batch, report.mask, seed_type);
  if (options.html) write_page(*options.html, report_as_html(report));
  return options.json ? report_as_json(report) : report_as_text(report);
}

std::string inspect_book(const PartitionBook& book, const InspectOptions& options) {
  if (options.node) {
    const NodeDetails node =
        look_up_node(book, find_type(book.schema(), options.type), *options.node, options.limit);
    return options.json ? node_as_json(book, node) : node_as_text(book, node);
  }
  if (options.edge) {
    const EdgeDetails edge =
        look_up_edge(book, parse_relation_flag(book.schema(), options.relation), *options.edge);
    return options.json ? edge_as_json(book, edge) : edge_as_text(book, edge);
  }
  return inspect_whole(book, options);
}

}  // namespace

std::string inspect(const InspectOptions& options) {
  std::string output;
  with_book(options.folder, std::nullopt,
            [&](const PartitionBook& book) { output = inspect_book(book, options); });
  return output;
}

}  // namespace graphfeed
