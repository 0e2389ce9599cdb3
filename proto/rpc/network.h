#pragma once

#include <optional>
#include <string>

#include "graphfeed/proto/rpc/address.h"

namespace graphfeed {

// The interface of this machine that has the host's address, if one does.
std::optional<std::string> interface_of(const std::string& host);

// The interface by which this machine reaches the host. It sends nothing.
std::optional<std::string> interface_toward(const Address& host);

bool is_this_machine(const Address& host);

// The address to listen on, for a server that others know as `host`. A literal or loopback address
// is used as it is. For any other name the server listens on all interfaces, since the name may
// resolve to loopback on the host itself.
Address listen_address(const Address& host);

}  // namespace graphfeed
