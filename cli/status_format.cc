#include "graphfeed/cli/status_format.h"

#include <format>
#include <nlohmann/json.hpp>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/text.h"
#include "graphfeed/server/status/delivery_meter.h"

namespace graphfeed {
namespace {

namespace protobuf = google::protobuf;
using Json = nlohmann::ordered_json;
using Status = v1::StatusReply;

// Protobuf's own printer would give 64-bit numbers as strings.
Json to_json(const protobuf::Message& message) {
  const protobuf::Reflection& values = *message.GetReflection();
  Json json = Json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const protobuf::FieldDescriptor* field = message.GetDescriptor()->field(i);
    const auto type = field->cpp_type();
    const bool is_message = type == protobuf::FieldDescriptor::CPPTYPE_MESSAGE;
    Json& value = json[std::string(field->name())];
    if (field->is_repeated()) {
      value = Json::array();
      for (int j = 0; j < values.FieldSize(message, field); ++j) {
        value.push_back(is_message ? to_json(values.GetRepeatedMessage(message, field, j))
                        : type == protobuf::FieldDescriptor::CPPTYPE_UINT32
                            ? Json(values.GetRepeatedUInt32(message, field, j))
                            : Json(values.GetRepeatedUInt64(message, field, j)));
      }
    } else if (is_message) {
      value = to_json(values.GetMessage(message, field));
    } else if (type == protobuf::FieldDescriptor::CPPTYPE_STRING) {
      value = values.GetString(message, field);
    } else if (type == protobuf::FieldDescriptor::CPPTYPE_BOOL) {
      value = values.GetBool(message, field);
    } else if (type == protobuf::FieldDescriptor::CPPTYPE_DOUBLE) {
      value = values.GetDouble(message, field);
    } else if (type == protobuf::FieldDescriptor::CPPTYPE_UINT32) {
      value = values.GetUInt32(message, field);
    } else {
      value = values.GetUInt64(message, field);
    }
  }
  return json;
}

using Row = std::vector<std::string>;

std::string table(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) text += std::format("{:{}}  ", row[i], widths[i]);
    text += row.back() + "\n";
  }
  return text;
}

std::string process_table(const Status& status) {
  std::vector<Row> rows{{"PROCESS", "PID", "DESCRIPTORS", "MEMORY", "STATE"}};
  const auto add = [&](const char* kind, const Status::Process& process, const std::string& state) {
    rows.push_back({kind, std::to_string(process.pid()), std::to_string(process.descriptors()),
                    format_bytes(process.private_bytes()), state});
  };
  add("server", status.process(), "serving");
  for (const Status::Sampler& sampler : status.samplers())
    add("sampler", sampler.process(), sampler.state());
  return table(rows);
}

std::string named(const std::string& name) { return name.empty() ? "-" : quote(name); }

std::string job_table(const Status& status) {
  if (status.jobs().empty()) return "";
  std::vector<Row> rows{{"JOB", "RINGS", "SEEDS", "SAMPLERS", "VIEWS", "CALLS", "TABLES"}};
  for (const Status::Job& job : status.jobs()) {
    Row& row = rows.emplace_back(Row{named(job.name())});
    for (const uint64_t bytes : {job.ring_bytes(), job.seed_bytes(), job.sampler_bytes(),
                                 job.view_bytes(), job.call_bytes(), job.table_bytes()})
      row.push_back(format_bytes(bytes));
  }
  return table(rows) + "\n";
}

std::string loader_table(const Status& status) {
  if (status.loaders().empty()) return "no loader is open\n";
  std::vector<Row> rows{{"LOADER", "JOB", "RANK", "EPOCH", "STEP", "QUEUE", "BATCHES/S", "SAMPLE",
                         "GATHER", "STARVED", "RING", "HITS"}};
  for (const Status::Loader& loader : status.loaders()) {
    const Status::Counters& sums = loader.counters();
    const auto per_batch = [&](double seconds) {
      return std::format(
          "{:.1f} ms", 1e3 * seconds / static_cast<double>(std::max<uint64_t>(sums.batches(), 1)));
    };
    rows.push_back(
        {named(loader.name()), named(loader.job()), std::to_string(loader.rank()),
         std::to_string(loader.epoch()), std::format("{}/{}", loader.step(), loader.steps()),
         std::format("{}/{}", loader.queue_depth(), loader.prefetch()),
         std::format("{:.1f}", loader.batches_per_second()), per_batch(sums.sample_seconds()),
         per_batch(sums.gather_seconds()), per_batch(sums.starved_seconds()),
         format_bytes(loader.ring_bytes()), std::format("{:.0f}%", 100 * hit_rate(sums))});
  }
  return table(rows);
}

std::string tables_table(const Status& status) {
  if (status.tables().empty()) return "";
  std::vector<Row> rows{{"TABLE", "TYPE", "JOB", "ROWS", "SIZE", "LAST CHECKPOINT"}};
  for (const Status::Table& held : status.tables()) {
    rows.push_back({named(held.name()), named(held.node_type()), named(held.job()),
                    held.lost() ? "lost" : std::to_string(held.rows()), format_bytes(held.bytes()),
                    named(held.last_checkpoint())});
  }
  return "\n" + table(rows);
}

void add_storage(const Status::Storage& storage, std::vector<Row>& summary) {
  summary.push_back(
      {"features", std::format("{} of {} in memory{}", format_bytes(storage.resident_bytes()),
                               format_bytes(storage.feature_bytes()),
                               storage.edges_on_disk() ? "; the edges do not fit either" : "")});
  if (storage.disk_rows() == 0) return;
  const BatchCost own{.memory_rows = storage.memory_rows(), .disk_rows = storage.disk_rows()};
  summary.push_back(
      {"disk", std::format("{} in {} reads by {}; {:.0f}% of the rows so far were in memory",
                           format_bytes(storage.disk_bytes()), storage.disk_reads(),
                           storage.disk_method(), 100 * own.hit_rate())});
  // The advice is an estimate, so show it only if it is clearly above the present budget.
  if (storage.advised_feature_memory() <= storage.feature_memory() + storage.feature_memory() / 16)
    return;
  summary.push_back(
      {"advice", std::format("--feature-memory {}MiB would serve 90% from memory; it is now {}",
                             divide_up(storage.advised_feature_memory(), kMiB),
                             format_bytes(storage.feature_memory()))});
}

}  // namespace

std::string status_as_json(const Status& status) {
  return to_json(status).dump(-1, ' ', true) + "\n";
}

std::string status_as_text(const Status& status) {
  const Status::Counters& sums = status.counters();
  std::vector<std::string> parts;
  for (const uint32_t part : status.partitions()) parts.push_back(std::to_string(part));
  std::vector<Row> summary{
      {"server", std::format("{}, Graphfeed {}, up {:.0f} s", status.address(), status.version(),
                             status.uptime_seconds())},
      {"partitions", std::format("{} (of {})", join(parts), status.num_partitions())},
      {"versions", join_numbers(std::vector<uint64_t>(status.graph_versions().begin(),
                                                      status.graph_versions().end()))},
      {"restarts", std::format("{} of the server, {} of samplers", status.server_restarts(),
                               status.sampler_restarts())},
      {"memory",
       std::format("{} of {}, with {} of caches", format_bytes(status.memory_bytes()),
                   format_bytes(status.memory_limit_bytes()), format_bytes(status.cache_bytes()))},
      {"rings",
       format_bytes(status.ring_bytes()) + " of " + format_bytes(status.ring_limit_bytes())},
      {"delivered", std::format("{} batches, {}", sums.batches(), format_bytes(sums.bytes()))},
      {"time", std::format("{:.1f} s sampling, {:.1f} s gathering, {:.1f} s of trainers starved",
                           sums.sample_seconds(), sums.gather_seconds(), sums.starved_seconds())},
      {"remote",
       std::format("{}; {} rows fetched", format_bytes(sums.remote_bytes()), sums.remote_rows())},
      {"cache", std::format("{} rows found, {} of them by looking ahead", sums.cached_rows(),
                            sums.reused_rows())}};
  add_storage(status.storage(), summary);
  if (!status.metrics_address().empty())
    summary.push_back({"metrics", "http://" + status.metrics_address() + "/metrics"});
  return table(summary) + "\n" + process_table(status) + "\n" + job_table(status) +
         loader_table(status) + tables_table(status);
}

}  // namespace graphfeed
