#pragma once

#include <grpcpp/support/channel_arguments.h>

#include "graphfeed/proto/rpc/address.h"

namespace graphfeed::rpc {

// Makes the channel or server with these arguments resolve the host's name with getaddrinfo. gRPC's
// own resolver reads only DNS and /etc/hosts, and so misses names from NIS, LDAP or Slurm.
// GRPC_DNS_RESOLVER=native would do the same, but for every user of gRPC in the process.
void use_system_resolver(const Address& address, grpc::ChannelArguments& arguments);

}  // namespace graphfeed::rpc
