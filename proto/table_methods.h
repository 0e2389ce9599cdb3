#pragma once

namespace graphfeed::rpc {

// The paths of the calls in tables.proto.
inline constexpr const char* kOpenTable = "/graphfeed.v1.Tables/OpenTable";
inline constexpr const char* kListTables = "/graphfeed.v1.Tables/ListTables";
inline constexpr const char* kDropTable = "/graphfeed.v1.Tables/DropTable";
inline constexpr const char* kReadTable = "/graphfeed.v1.Tables/ReadTable";
inline constexpr const char* kWriteTable = "/graphfeed.v1.Tables/WriteTable";
inline constexpr const char* kStep = "/graphfeed.v1.Tables/Step";
inline constexpr const char* kAttend = "/graphfeed.v1.Tables/Attend";
inline constexpr const char* kSaveTables = "/graphfeed.v1.Tables/SaveTables";
inline constexpr const char* kLoadTables = "/graphfeed.v1.Tables/LoadTables";
inline constexpr const char* kExportTable = "/graphfeed.v1.Tables/ExportTable";

// Those in table_control.proto.
inline constexpr const char* kCoordinate = "/graphfeed.v1.Shards/Coordinate";
inline constexpr const char* kCommand = "/graphfeed.v1.Shards/Command";
inline constexpr const char* kReadRows = "/graphfeed.v1.Shards/ReadRows";
inline constexpr const char* kWriteRows = "/graphfeed.v1.Shards/WriteRows";
inline constexpr const char* kStageRows = "/graphfeed.v1.Shards/StageRows";

}  // namespace graphfeed::rpc
