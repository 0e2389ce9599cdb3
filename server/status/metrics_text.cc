#include "graphfeed/server/status/metrics_text.h"

#include <format>
#include <functional>
#include <vector>

#include "graphfeed/common/escaping.h"
#include "graphfeed/common/text.h"
#include "graphfeed/server/status/delivery_meter.h"

namespace graphfeed {
namespace {

using Status = v1::StatusReply;

// Prometheus's format has an escape for a line feed, but none for other control characters.
std::string label_value(const std::string& text) {
  std::string escaped = "\"";
  for (const std::string& line : split(text, "\n")) {
    for (const char character : printable(line)) {
      if (character == '"' || character == '\\') escaped += '\\';
      escaped += character;
    }
    escaped += "\\n";
  }
  return escaped.replace(escaped.size() - 2, 2, "\"");
}

class Page {
 public:
  template <typename Value>
  void add(std::string_view name, const char* help, Value value) {
    introduce(name, help);
    text_ += std::format("graphfeed_{} {}\n", name, value);
  }

  // `items` are pairs of labels and an item.
  template <typename Items, typename Read>
  void add_each(std::string_view name, const char* help, const Items& items, Read read) {
    introduce(name, help);
    for (const auto& [labels, item] : items)
      text_ += std::format("graphfeed_{}{{{}}} {}\n", name, labels, std::invoke(read, *item));
  }

  const std::string& text() const { return text_; }

 private:
  void introduce(std::string_view name, const char* help) {
    text_ += std::format("# HELP graphfeed_{0} {1}\n# TYPE graphfeed_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }

  std::string text_;
};

void add_counters(const Status::Counters& sums, Page& page) {
  page.add("batches_total", "Batches delivered.", sums.batches());
  page.add("batch_bytes_total", "Bytes of batches delivered.", sums.bytes());
  page.add("sample_seconds_total", "Samplers' time in sampling.", sums.sample_seconds());
  page.add("gather_seconds_total", "Samplers' time in gathering rows.", sums.gather_seconds());
  page.add("starved_seconds_total", "Trainers' time waiting for a sampler.",
           sums.starved_seconds());
  page.add("remote_bytes_total", "Bytes to and from other servers.", sums.remote_bytes());
  page.add("remote_rows_total", "Rows fetched from other servers.", sums.remote_rows());
  page.add("cached_rows_total", "Rows found in the cache.", sums.cached_rows());
  page.add("reused_rows_total", "Cached rows that an earlier batch had fetched.",
           sums.reused_rows());
  page.add("memory_rows_total", "Batches' rows found in this server's memory.", sums.memory_rows());
  page.add("disk_rows_total", "Batches' rows read from this server's disk.", sums.disk_rows());
}

void add_storage(const Status::Storage& storage, Page& page) {
  page.add("feature_bytes", "Features in this server's partitions.", storage.feature_bytes());
  page.add("resident_feature_bytes", "Features that are kept in memory.", storage.resident_bytes());
  page.add("feature_memory_bytes", "The memory budget for features.", storage.feature_memory());
  page.add("advised_feature_memory_bytes", "A budget that would serve 90% of the rows.",
           storage.advised_feature_memory());
  page.add("edges_on_disk", "1 if the edges do not fit in memory.",
           storage.edges_on_disk() ? 1 : 0);
  page.add("disk_reads_total", "Reads of rows from disk, for all readers.", storage.disk_reads());
  page.add("disk_bytes_total", "Bytes of rows read from disk.", storage.disk_bytes());
}

void add_memory(const Status& status, Page& page) {
  page.add("memory_bytes", "Memory that jobs and caches hold.", status.memory_bytes());
  page.add("memory_limit_bytes", "The memory budget.", status.memory_limit_bytes());
  page.add("ring_bytes", "Shared memory that the rings hold.", status.ring_bytes());
  page.add("ring_limit_bytes", "Shared memory that the rings may hold.", status.ring_limit_bytes());
  page.add("cache_bytes", "The caches of rows, which all jobs share.", status.cache_bytes());
  std::vector<std::pair<std::string, std::optional<uint64_t>>> uses;
  for (const Status::Job& job : status.jobs()) {
    for (const auto& [use, bytes] :
         {std::pair("rings", job.ring_bytes()), std::pair("seeds", job.seed_bytes()),
          std::pair("samplers", job.sampler_bytes()), std::pair("views", job.view_bytes()),
          std::pair("calls", job.call_bytes()), std::pair("tables", job.table_bytes())})
      uses.emplace_back(std::format(R"(run={},use="{}")", label_value(job.name()), use), bytes);
  }
  page.add_each("job_memory_bytes", "Memory that a job holds, by use.", uses, std::identity());
}

void add_processes(const Status& status, Page& page) {
  std::vector processes{std::pair(std::string(R"(process="server")"), &status.process())};
  for (const Status::Sampler& sampler : status.samplers()) {
    processes.emplace_back(std::format(R"(process="sampler {}")", processes.size() - 1),
                           &sampler.process());
  }
  page.add_each("descriptors", "Open descriptors.", processes, &Status::Process::descriptors);
  page.add_each("private_bytes", "Memory outside the graph's files and the rings.", processes,
                &Status::Process::private_bytes);
}

void add_loaders(const Status& status, Page& page) {
  using Loader = Status::Loader;
  std::vector<std::pair<std::string, const Loader*>> loaders;
  // Prometheus keeps the label `job` for itself.
  for (const Loader& loader : status.loaders()) {
    loaders.emplace_back(
        std::format(R"(number="{}",name={},run={},rank="{}")", loader.number(),
                    label_value(loader.name()), label_value(loader.job()), loader.rank()),
        &loader);
  }
  page.add_each("loader_queue_depth", "Batches built and not yet pulled.", loaders,
                &Loader::queue_depth);
  page.add_each("loader_batches_per_second", "The delivery rate over the latest 100 batches.",
                loaders, &Loader::batches_per_second);
  page.add_each("loader_batches_total", "Batches delivered.", loaders,
                [](const Loader& loader) { return loader.counters().batches(); });
  page.add_each("loader_hit_rate", "The share of rows from neither disk nor another server.",
                loaders, [](const Loader& loader) { return hit_rate(loader.counters()); });
  page.add_each("loader_starved_seconds_total", "The trainer's time waiting for a sampler.",
                loaders, [](const Loader& loader) { return loader.counters().starved_seconds(); });
}

void add_tables(const Status& status, Page& page) {
  std::vector<std::pair<std::string, const Status::Table*>> tables;
  for (const Status::Table& table : status.tables()) {
    tables.emplace_back(std::format("name={},type={},run={}", label_value(table.name()),
                                    label_value(table.node_type()), label_value(table.job())),
                        &table);
  }
  page.add_each("table_bytes", "This server's rows, with the optimisers' state.", tables,
                &Status::Table::bytes);
  page.add_each("table_lost", "1 if the rows are gone.", tables,
                [](const Status::Table& table) { return table.lost() ? 1 : 0; });
}

}  // namespace

std::string metrics_text(const Status& status) {
  Page page;
  page.add("uptime_seconds", "Time since this server process started.", status.uptime_seconds());
  page.add("loaders", "Open loaders.", status.loaders_size());
  page.add("samplers", "Sampler processes.", status.samplers_size());
  page.add("server_restarts_total", "Times that this server has been restarted.",
           status.server_restarts());
  page.add("sampler_restarts_total", "Samplers replaced.", status.sampler_restarts());
  add_memory(status, page);
  add_counters(status.counters(), page);
  add_storage(status.storage(), page);
  add_processes(status, page);
  add_loaders(status, page);
  add_tables(status, page);
  return page.text();
}

}  // namespace graphfeed
