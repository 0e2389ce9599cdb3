#include "graphfeed/deploy/host_file.h"

#include <algorithm>
#include <sstream>

#include "graphfeed/common/error.h"
#include "graphfeed/common/os/file.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

Address parse_host(std::string_view entry) {
  const size_t gap = entry.find_first_of(" \t");
  std::string host(entry.substr(0, gap));
  std::string port(gap == entry.npos ? "" : trim(entry.substr(gap)));
  if (!host.starts_with('[') && std::ranges::count(host, ':') > 1) host = "[" + host + "]";
  const bool has_port = host.find(':') != host.npos && !host.ends_with(']');
  if (!has_port && port.empty()) port = std::to_string(kDefaultPort);
  try {
    Address address = Address::parse(port.empty() ? host : host + ":" + port);
    if (address.port != 0) return address;
  } catch (const Error&) {
    refuse("{} is not HOST, HOST PORT or HOST:PORT", quote(entry));
  }
  refuse("{} has the port 0, where other hosts could not find it", quote(entry));
}

std::vector<Address> parse_hosts(std::string text, char separator, const std::string& where) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != text.npos) refuse("{} is not text in UTF-8", where);
  if (text.find('\n') == text.npos) std::ranges::replace(text, '\r', '\n');
  std::vector<Address> hosts;
  std::istringstream entries(text);
  std::string line;
  for (size_t number = 1; std::getline(entries, line, separator); ++number) {
    const std::string_view entry = trim(std::string_view(line).substr(0, line.find('#')));
    if (entry.empty()) continue;
    try {
      const Address host = parse_host(entry);
      if (std::ranges::count(hosts, host) > 0) {
        refuse("{} is listed twice; two servers on one host need two ports", host.to_string());
      }
      if (!hosts.empty() && host.is_loopback() != hosts.front().is_loopback()) {
        refuse("loopback and other addresses are mixed, so the hosts could not reach each other");
      }
      hosts.push_back(host);
    } catch (const Error& error) {
      throw error.within(
          std::format("{}, {} {}", where, separator == ',' ? "entry" : "line", number));
    }
  }
  if (hosts.empty()) refuse("{} lists no host", where);
  return hosts;
}

}  // namespace

std::vector<Address> read_host_file(const std::string& path) {
  return parse_hosts(read_file(path), '\n', quote(path));
}

std::vector<Address> parse_host_list(const std::string& list) {
  return parse_hosts(list, ',', "--hosts");
}

}  // namespace graphfeed
