// The commands that read a partition folder. They share a file, as CLI11 is slow to compile.
#include <unistd.h>

#include <cstdio>

#include "graphfeed/cli/commands.h"
#include "graphfeed/common/error.h"
#include "graphfeed/inspector/folder_access.h"
#include "graphfeed/inspector/id_listing.h"
#include "graphfeed/inspector/inspect.h"

namespace graphfeed {
namespace {

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    fail_errno("cannot print the result");
}

CLI::App& add_folder_command(CLI::App& app, const char* name, const char* help, const char* example,
                             std::string& folder) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.footer(std::string("Example:\n  ") + example);
  command.add_option("DIR", folder, "A partition folder")->required();
  return command;
}

// CLI11 would take an empty value for none.
CLI::Option* add_text(CLI::App& command, const char* flag, std::optional<std::string>& value,
                      const char* type, const char* help) {
  const auto keep = [&value](const std::string& given) { value = given; };
  return command.add_option_function<std::string>(flag, keep, help)->type_name(type);
}

// A flag's word and the loose ones after it. A list of CLI11's own would split "[a,b]".
std::vector<std::string> words_of(const CLI::App& command, const CLI::Option& flag) {
  std::vector<std::string> words = flag.results();
  if (words.empty()) return words;
  for (const std::string& word : command.remaining()) words.push_back(word);
  return words;
}

CLI::Option* add_batch_options(CLI::App& command, BatchOptions& batch) {
  auto* fanouts =
      command.add_option("--fanouts", batch.fanouts, "Estimate batches, as with 15,10,5")
          ->delimiter(',')
          ->allow_extra_args(false);
  const auto add = [&](const char* flag, auto& value, const char* help) {
    return command.add_option(flag, value, help)->needs(fanouts);
  };
  add("--batch-size", batch.batch_size, "Seeds in a batch")->capture_default_str();
  add("--layout", batch.layout, "subgraph or blocks")->capture_default_str();
  add("--features", batch.features, "Node features in a batch; the floating-point ones by default")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  add("--hosts", batch.hosts, "How many share the partitions; one for each by default");
  return fanouts;
}

}  // namespace

void add_inspect_command(CLI::App& app) {
  const auto options = std::make_shared<InspectOptions>();
  CLI::App& command = add_folder_command(
      app, "inspect", "Show a folder's schema, balance and cut, a node, an edge, or batch sizes",
      "graphfeed inspect parts --fanouts 15,10,5 --html report.html", options->folder);
  command.add_flag("--json", options->json, "Print JSON");
  auto* html = add_text(command, "--html", options->html, "FILE", "Also write a page with plots");
  auto* mask = add_text(command, "--train-mask", options->train_mask, "NAME",
                        "The mask of the training nodes; train_mask by default");
  auto* fanouts = add_batch_options(command, options->batch);
  auto* node = add_text(command, "--node", options->node, "ID", "Show this node")
                   ->excludes(html, mask, fanouts);
  auto* edge = add_text(command, "--edge", options->edge, "ID", "Show this edge")
                   ->excludes(html, mask, fanouts, node);
  command.add_option("--type", options->type, "The type of --node, or of the seeds for --fanouts")
      ->excludes(edge);
  command.add_option("--relation", options->relation, "Of --edge: NAME or SOURCE:NAME:DESTINATION")
      ->needs(edge);
  command.add_option("--limit", options->limit, "The most neighbours to list for each relation")
      ->check(CLI::NonNegativeNumber)
      ->needs(node)
      ->capture_default_str();
  command.callback([options] { print(inspect(*options)); });
}

void add_verify_command(CLI::App& app) {
  const auto folder = std::make_shared<std::string>();
  const auto parts = std::make_shared<std::vector<uint32_t>>();
  CLI::App& command =
      add_folder_command(app, "verify", "Check every array's size, checksum, ranges and order",
                         "graphfeed verify parts --part 0 --part 1", *folder);
  auto* some = command.add_option("--part", *parts, "Check this partition; all by default")
                   ->type_name("K")
                   ->allow_extra_args(false);
  auto* none = command.add_flag("--no-parts", "Check only the top-level files")->excludes(some);
  command.callback([=] {
    const bool chosen = some->count() + none->count() > 0;
    print(verify_partitions(*folder, chosen ? std::optional(*parts) : std::nullopt));
  });
}

void add_ids_command(CLI::App& app) {
  const auto options = std::make_shared<IdListingOptions>();
  CLI::App& command =
      add_folder_command(app, "ids", "Turn string IDs into integers and back, or list them all",
                         "graphfeed ids parts --type user --encode alice bob", options->folder);
  command.add_option("--type", options->type, "The node type, if several have string IDs");
  auto* encode =
      command.add_option("--encode", "Print the integer for each")->type_name("STRING...");
  auto* decode = command.add_option("--decode", "Print the string for each")
                     ->type_name("ID...")
                     ->excludes(encode);
  command.add_flag("--csv", options->csv, "Quote strings as CSV does, instead of escaping them");
  command.allow_extras();
  command.callback([&command, options, encode, decode] {
    if (!*encode && !*decode && command.remaining_size() > 0)
      throw CLI::ExtrasError(command.remaining());
    options->encode = words_of(command, *encode);
    options->decode = words_of(command, *decode);
    options->to_terminal = isatty(STDOUT_FILENO) != 0;
    list_ids(*options, print);
  });
}

}  // namespace graphfeed
