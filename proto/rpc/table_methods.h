#pragma once

#include "graphfeed/proto/rpc/method.h"
#include "graphfeed/proto/table_control.pb.h"

// The calls of tables.proto and table_control.proto.
namespace graphfeed::rpc {

inline constexpr Method<v1::OpenTableRequest, v1::TablesReply> kOpenTable{
    "/graphfeed.v1.Tables/OpenTable"};
inline constexpr Method<v1::ListTablesRequest, v1::TablesReply> kListTables{
    "/graphfeed.v1.Tables/ListTables"};
inline constexpr Method<v1::DropTableRequest, v1::TablesReply> kDropTable{
    "/graphfeed.v1.Tables/DropTable"};
inline constexpr Method<v1::TableRowsRequest, v1::TablesReply> kReadTable{
    "/graphfeed.v1.Tables/ReadTable"};
inline constexpr Method<v1::TableRowsRequest, v1::TablesReply> kWriteTable{
    "/graphfeed.v1.Tables/WriteTable"};
inline constexpr Method<v1::StepRequest, v1::TablesReply> kStep{"/graphfeed.v1.Tables/Step"};
inline constexpr Method<v1::Attendance, v1::TablesReply> kAttend{"/graphfeed.v1.Tables/Attend"};
inline constexpr Method<v1::CheckpointRequest, v1::TablesReply> kSaveTables{
    "/graphfeed.v1.Tables/SaveTables"};
inline constexpr Method<v1::CheckpointRequest, v1::TablesReply> kFinishSave{
    "/graphfeed.v1.Tables/FinishSave"};
inline constexpr Method<v1::CheckpointRequest, v1::TablesReply> kLoadTables{
    "/graphfeed.v1.Tables/LoadTables"};
inline constexpr Method<v1::ExportTableRequest, v1::TablesReply> kExportTable{
    "/graphfeed.v1.Tables/ExportTable"};
inline constexpr Method<v1::CoordinatorRequest, v1::TablesReply> kCoordinate{
    "/graphfeed.v1.Shards/Coordinate"};
inline constexpr Method<v1::ShardCommand, v1::ShardReply> kCommand{"/graphfeed.v1.Shards/Command"};
inline constexpr Method<v1::ShardRowsRequest, v1::ShardReply> kReadRows{
    "/graphfeed.v1.Shards/ReadRows"};
inline constexpr Method<v1::ShardRowsRequest, v1::ShardReply> kWriteRows{
    "/graphfeed.v1.Shards/WriteRows"};
inline constexpr Method<v1::ShardRowsRequest, v1::ShardReply> kStageRows{
    "/graphfeed.v1.Shards/StageRows"};

}  // namespace graphfeed::rpc
