#include <unistd.h>

#include <cstdio>
#include <thread>

#include "graphfeed/cli/commands.h"
#include "graphfeed/cli/status_format.h"
#include "graphfeed/proto/convert.h"
#include "graphfeed/proto/rpc/address.h"
#include "graphfeed/proto/rpc/client.h"
#include "graphfeed/proto/rpc/methods.h"

namespace graphfeed {
namespace {

constexpr std::chrono::seconds kTimeout{5};
constexpr const char* kClearScreen = "\x1b[H\x1b[2J";

struct StatusArguments {
  std::string address = Address{"127.0.0.1", kDefaultPort}.to_string();
  bool json = false;
  bool watch = false;
  double interval_s = 2;
};

void print_status(const StatusArguments& arguments) {
  rpc::Channel channel(arguments.address);
  const auto status = rpc::ask_first(channel, rpc::kStatus, v1::StatusRequest(), never_interrupt,
                                     {.timeout = kTimeout});
  std::string text = arguments.json ? status_as_json(status) : status_as_text(status);
  if (arguments.watch && !arguments.json)
    text = isatty(STDOUT_FILENO) ? kClearScreen + text : text + "\n";
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    fail_errno("cannot print the status");
}

// Keeps going through a server's restart, which is when an operator most wants the status.
[[noreturn]] void watch(const StatusArguments& arguments) {
  for (;; std::this_thread::sleep_for(Seconds(arguments.interval_s))) {
    try {
      print_status(arguments);
    } catch (const Error& error) {
      if (!error.connection_failed()) throw;
      std::fprintf(stderr, "graphfeed: %s\n", error.what());
    }
  }
}

}  // namespace

void add_status_command(CLI::App& app) {
  const auto arguments = std::make_shared<StatusArguments>();
  CLI::App& command = *app.add_subcommand(
      "status", "Show what a server is doing, using the token in GRAPHFEED_TOKEN");
  command.footer("Example:\n  graphfeed status 10.0.0.2:30050 --watch");
  command.add_option("ADDRESS", arguments->address, "The server, as HOST:PORT")
      ->envname("GRAPHFEED_ADDRESS")
      ->capture_default_str();
  command.add_flag("--json", arguments->json, "Print the status as one line of JSON");
  auto* watching = command.add_flag(
      "--watch", arguments->watch,
      "Print the status repeatedly until Ctrl-C, even across a restart of the server");
  command.add_option("--interval", arguments->interval_s, "Seconds between prints, with --watch")
      ->check(CLI::Range(0.01, 1e6))
      ->needs(watching)
      ->capture_default_str();
  command.callback(
      [arguments] { arguments->watch ? watch(*arguments) : print_status(*arguments); });
}

}  // namespace graphfeed
