set(generated_root ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_root}/graphfeed/proto)
foreach(name graphfeed control tables table_control)
  list(APPEND importable ${name}.proto)
  set(stem ${generated_root}/graphfeed/proto/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h
    COMMAND protobuf::protoc --proto_path=${PROJECT_BINARY_DIR}/include/proto
            --cpp_out=${generated_root} graphfeed/proto/${name}.proto
    DEPENDS ${importable})
  list(APPEND messages ${stem}.pb.cc)
  list(APPEND message_headers ${stem}.pb.h)
endforeach()
add_custom_target(graphfeed_messages DEPENDS ${message_headers})
set_source_files_properties(${messages} PROPERTIES COMPILE_OPTIONS "-O1;-w")

graphfeed_folder_library(proto
  ${messages} convert.cc options.cc step_terms.cc supervised_server.cc
  rpc/access.cc rpc/address.cc rpc/client.cc rpc/framing.cc rpc/grpc_common.cc rpc/method.cc
  rpc/name_lookup.cc rpc/network.cc rpc/outage.cc rpc/row_reader.cc rpc/server.cc rpc/token_offer.cc)
add_dependencies(graphfeed_proto graphfeed_messages)
target_include_directories(graphfeed_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_root}>)
target_link_libraries(graphfeed_proto
  PUBLIC graphfeed_shm protobuf::libprotobuf PRIVATE gRPC::grpc++)
graphfeed_compile_together(graphfeed_proto)
# GCC would take it for a header, and warn of a member whose type is in an anonymous namespace.
set_source_files_properties(rpc/server.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
