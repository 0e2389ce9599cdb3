#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "graphfeed/server/services/lent_memory.h"
#include "graphfeed/server/services/served_call.h"
#include "graphfeed/tables/table_host.h"

namespace graphfeed {

// Serves the Tables service: trainers' calls about tables.
class TableService {
 public:
  // `host` must be set before the event loop runs.
  TableService(CallDispatcher& calls, const LentMemory& lent,
               std::optional<tables::TableHost>& host)
      : calls_(calls), host_(host), lent_(lent) {}

  void serve();
  // Drops this server's rows of every table on another thread, and then answers.
  void drop_all(const std::shared_ptr<rpc::Responder>& responder);

 private:
  struct Attending {
    uint32_t calls = 0;
    uint64_t latest_presence = 0;
  };

  std::string head(v1::TablesReply reply = {}) const;

  // Returns `count` rows from the lent memory if one is named, and otherwise from the payload.
  tables::HeldRows rows_from(const std::string& memory,
                             const std::shared_ptr<rpc::RowReader>& payload, uint64_t count,
                             uint64_t row_bytes) const;

  void read(const v1::TableRowsRequest& request, const Served& call);
  void write(const v1::TableRowsRequest& request, const Served& call);
  // Sends the gradients to their rows' owners. Returns whether they are large enough that a row may
  // overflow.
  bool stage(const v1::StepRequest& request, const std::shared_ptr<rpc::RowReader>& payload,
             const Served& call);
  void step(const v1::StepRequest& request, const Served& call);
  void attend(const v1::Attendance& attendance, const Served& call);
  void export_to_file(const v1::ExportTableRequest& request, const Served& call);

  CallDispatcher& calls_;
  std::optional<tables::TableHost>& host_;
  const LentMemory& lent_;
  std::mutex mutex_;
  // Open Attend calls, by member. A call on a lost connection may end long after the next has
  // begun.
  std::map<std::string, Attending> attending_;
};

}  // namespace graphfeed
