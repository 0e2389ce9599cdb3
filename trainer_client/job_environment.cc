#include "graphfeed/trainer_client/job_environment.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "graphfeed/common/error.h"
#include "graphfeed/common/number_from.h"
#include "graphfeed/common/text.h"
#include "graphfeed/proto/rpc/address.h"
#include "graphfeed/proto/rpc/network.h"

namespace graphfeed::client {
namespace {

// Empty if the variable is unset or empty.
std::optional<int64_t> number_from_environment(const char* variable) {
  const char* setting = std::getenv(variable);
  const std::string_view text = setting ? setting : "";
  if (text.empty()) return std::nullopt;
  const auto number = number_from<int64_t>(text);
  if (!number) {
    refuse("the environment variable {} is {}, and must be an integer", variable, quote(text));
  }
  return number;
}

}  // namespace

RankInJob rank_in_job(std::optional<int64_t> rank, std::optional<int64_t> world_size) {
  // A caller that gives a world size of 1, as for validation, is rank 0 whatever RANK says.
  if (!rank && world_size != 1) rank = number_from_environment("RANK");
  if (!world_size) world_size = number_from_environment("WORLD_SIZE").value_or(1);
  if (!rank && *world_size > 1) refuse("world_size is {}, so give rank or set RANK", *world_size);
  return {rank.value_or(0), *world_size};
}

std::string job_from_environment() {
  if (const char* job = std::getenv("GRAPHFEED_JOB"); job && *job) return job;
  const char* host = std::getenv("MASTER_ADDR");
  const char* port = std::getenv("MASTER_PORT");
  if (!host || !port) return "";
  // Single-machine jobs all rendezvous on loopback, so the machine's name tells them apart.
  std::array<char, HOST_NAME_MAX + 1> machine{};
  if (Address{host}.is_loopback() && gethostname(machine.data(), HOST_NAME_MAX) == 0)
    host = machine.data();
  return std::format("{}:{}", host, port);
}

std::string address_from_environment() {
  const char* setting = std::getenv("GRAPHFEED_ADDRESS");
  std::istringstream list(setting ? setting : "");
  std::vector<std::string> addresses;
  for (std::string entry; std::getline(list, entry, ',');) addresses.emplace_back(trim(entry));
  if (addresses.size() == 1) return addresses.front();

  const std::optional<int64_t> host = number_from_environment("GROUP_RANK");
  if (addresses.empty()) {
    if (!host) refuse("no address is given, and GRAPHFEED_ADDRESS is not set");
    return Address{"127.0.0.1", kDefaultPort}.to_string();
  }
  // torchrun's c10d rendezvous numbers the hosts as they arrive, and not as they are listed.
  const auto is_here = [](const std::string& entry) {
    return is_this_machine(Address::parse(entry));
  };
  if (std::ranges::count_if(addresses, is_here) == 1)
    return *std::ranges::find_if(addresses, is_here);
  if (!host || *host < 0 || *host >= std::ssize(addresses)) {
    refuse("GRAPHFEED_ADDRESS lists {} servers, so GROUP_RANK must be 0 to {}", addresses.size(),
           addresses.size() - 1);
  }
  return addresses[*host];
}

}  // namespace graphfeed::client
