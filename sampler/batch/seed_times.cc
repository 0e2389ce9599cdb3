#include "graphfeed/sampler/batch/seed_times.h"

#include <cmath>

#include "graphfeed/proto/rpc/framing.h"
#include "graphfeed/sampler/kernels/numbers.h"
#include "graphfeed/sampler/rows/lookups.h"

namespace graphfeed {
namespace {

constexpr double kInt64Limit = 0x1p63;

std::optional<int64_t> exact_integer(double time) {
  const bool exact = time >= -kInt64Limit && time < kInt64Limit && std::trunc(time) == time;
  return exact ? std::optional(static_cast<int64_t>(time)) : std::nullopt;
}

}  // namespace

std::optional<int64_t> read_time(DType dtype, const std::byte* number) {
  if (is_integer(dtype)) return read_integer(dtype, number);
  const double time = read_double(dtype, number);
  return std::isnan(time) ? std::nullopt : std::optional(time_key(time));
}

std::vector<int64_t> read_times(const Cluster& cluster, ColumnId column,
                                std::span<const uint64_t> rows) {
  const Schema& schema = cluster.book().schema();
  const bool of_nodes = column.kind == ColumnKind::kNodeFeature;
  const DType dtype = (of_nodes ? schema.node_types[column.owner].features
                                : schema.relations[column.owner].features)[column.feature]
                          .dtype;
  const Mapping stored = gather_rows(cluster, column, rows);
  std::vector<int64_t> times(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::optional<int64_t> time = read_time(dtype, stored.data() + i * size_of(dtype));
    if (!time && of_nodes)
      refuse("time: {} {} has NaN", schema.node_noun(column.owner),
             cluster.book().ids(column.owner).user_ids()[rows[i]]);
    if (!time) {
      refuse("time: {} {} has NaN", schema.edge_noun(column.owner),
             gather_rows(cluster, {ColumnKind::kEdgeId, column.owner}, rows.subspan(i, 1))
                 .values<UserId>()[0]);
    }
    times[i] = *time;
  }
  return times;
}

std::vector<int64_t> convert_times(const v1::RegisterLoaderRequest::Times& given, DType dtype) {
  std::vector<int64_t> times;
  const auto add = [&](auto time, std::optional<int64_t> key) {
    if (!key)
      refuse("seed_times: {} at position {} is no time that {} can hold", time, times.size(),
             name_of(dtype));
    times.push_back(*key);
  };
  const auto as_float = [&](double time) {
    const double stored = dtype == DType::kFloat32 ? static_cast<float>(time) : time;
    return std::isnan(time) ? std::nullopt : std::optional(time_key(stored));
  };
  for (const int64_t time : rpc::unpack<int64_t>(given.integers())) {
    const auto widened = static_cast<double>(time);
    const bool fits = dtype == DType::kFloat32 || exact_integer(widened) == time;
    add(time, dtype == DType::kInt64 ? std::optional(time)
              : fits                 ? as_float(widened)
                                     : std::nullopt);
  }
  for (const double time : rpc::unpack<double>(given.floats()))
    add(time, dtype == DType::kInt64 ? exact_integer(time) : as_float(time));
  return times;
}

}  // namespace graphfeed
