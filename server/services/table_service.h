#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "graphfeed/server/services/lent_memory.h"
#include "graphfeed/server/services/served_call.h"
#include "graphfeed/tables/table_host.h"

namespace graphfeed {

// What trainers ask of their server about tables.
class TableService {
 public:
  // `host` must be set before the event loop runs.
  TableService(CallDispatcher& calls, const LentMemory& lent,
               std::optional<tables::TableHost>& host)
      : calls_(calls), host_(host), lent_(lent) {}

  void serve();
  // Answers once it is done.
  void drop_all(const std::shared_ptr<rpc::Responder>& responder);

 private:
  struct Attending {
    uint32_t calls = 0;
    uint64_t latest_presence = 0;
  };

  std::string head(v1::TablesReply reply = {}) const;

  // From the memory if one is named, and otherwise the next of the payload.
  tables::HeldRows rows_from(const std::string& memory,
                             const std::shared_ptr<rpc::RowReader>& payload, uint64_t count,
                             uint64_t row_bytes) const;

  void read(const v1::TableRowsRequest& request, const Served& call);
  void write(const v1::TableRowsRequest& request, const Served& call);
  // Returns whether the gradients are large enough that a row may overflow.
  bool stage(const v1::StepRequest& request, const std::shared_ptr<rpc::RowReader>& payload,
             const Served& call);
  void step(const v1::StepRequest& request, const Served& call);
  void attend(const v1::Attendance& attendance, const Served& call);
  void export_to_file(const v1::ExportTableRequest& request, const Served& call);

  CallDispatcher& calls_;
  std::optional<tables::TableHost>& host_;
  const LentMemory& lent_;
  std::mutex mutex_;
  // Open calls by member. One from before a lost connection may end long after the next has begun.
  std::map<std::string, Attending> attending_;
};

}  // namespace graphfeed
