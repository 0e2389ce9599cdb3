#pragma once

#include <grpcpp/support/channel_arguments.h>

#include "graphfeed/proto/rpc/address.h"

namespace graphfeed::rpc {

// Has the channel or server with these arguments look the address's name up with getaddrinfo.
// gRPC's own resolver reads only DNS and /etc/hosts, and so misses names from NIS, LDAP or Slurm.
// GRPC_DNS_RESOLVER=native would do the same, but to every user of gRPC in the process.
void use_system_resolver(const Address& address, grpc::ChannelArguments& arguments);

}  // namespace graphfeed::rpc
