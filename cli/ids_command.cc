#include <unistd.h>

#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/folder_command.h"
#include "graphfeed/inspector/id_listing.h"

namespace graphfeed {
namespace {

// A flag's word and the loose ones after it. A list of CLI11's own would split "[a,b]".
std::vector<std::string> words_of(const CLI::App& command, const CLI::Option& flag) {
  std::vector<std::string> words = flag.results();
  if (words.empty()) return words;
  for (const std::string& word : command.remaining()) words.push_back(word);
  return words;
}

}  // namespace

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
    list_ids(*options, print_result);
  });
}

}  // namespace graphfeed
