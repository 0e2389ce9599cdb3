#include <unistd.h>

#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/folder_command.h"
#include "graphfeed/cli/progress.h"
#include "graphfeed/inspector/id_listing.h"

namespace graphfeed {
namespace {

// Adds a flag that takes several words. Only the first is kept here, and the command's callback
// adds the rest, because a CLI11 list option would split the string "[a,b]".
CLI::Option* add_words(CLI::App& command, const char* flag, const char* type, const char* help,
                       std::vector<std::string>& words) {
  const auto keep = [&command, &words](const std::string& word) {
    if (command.remaining_size() > 0) throw CLI::ExtrasError(command.remaining());
    words.push_back(word);
  };
  return command.add_option(flag)
      ->description(help)
      ->type_name(type)
      ->each(keep)
      ->trigger_on_parse();
}

}  // namespace

void add_ids_command(CLI::App& app) {
  const auto options = std::make_shared<IdListingOptions>();
  CLI::App& command = add_folder_command(
      app, "ids", "Convert string IDs to integers and back, or list the whole mapping",
      "graphfeed ids parts --type user --encode alice bob", options->folder);
  command.add_option("--type", options->type,
                     "The node type. Needed if several types have string IDs.");
  auto* encode =
      add_words(command, "--encode", "STRING...",
                "Print the integer of each string, one a line, or nothing if any is unknown. A "
                "string that looks like a flag must come first, as in --encode=--csv.",
                options->encode);
  add_words(command, "--decode", "ID...",
            "Print the string of each integer, one a line, or nothing if any is unknown.",
            options->decode)
      ->excludes(encode);
  command.add_flag(
      "--csv", options->csv,
      "Separate by commas, and quote strings instead of escaping them, unless the output is a "
      "terminal. Warns of strings that a spreadsheet would run as formulas.");
  command.add_flag("--spreadsheet", options->for_spreadsheet,
                   "Like --csv, with an apostrophe before each string that a spreadsheet would run "
                   "as a formula.");
  command.allow_extras();
  command.callback([&command, options] {
    std::vector<std::string>& words = options->encode.empty() ? options->decode : options->encode;
    if (words.empty() && command.remaining_size() > 0) throw CLI::ExtrasError(command.remaining());
    for (const std::string& word : command.remaining()) words.push_back(word);
    options->to_terminal = isatty(STDOUT_FILENO) != 0;
    options->csv |= options->for_spreadsheet;
    if (const uint64_t formulas = list_ids(*options, print_result)) {
      print_warning(std::to_string(formulas) +
                    " IDs start with =, +, - or @, and a spreadsheet would run them as formulas; "
                    "to open the file in one, give --spreadsheet");
    }
  });
}

}  // namespace graphfeed
