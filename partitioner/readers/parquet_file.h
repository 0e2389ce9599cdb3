#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graphfeed/common/array.h"

// Arrow and what it links take long to load, and servers run from the same program as the readers.
// So Parquet is read by a module that is loaded on first use, and this is its interface.
namespace graphfeed {

class ParquetFile {
 public:
  struct Column {
    std::string name;
    bool is_text;
    bool is_integer;
    std::string time_unit;  // Empty if it is no time.
  };
  // Some rows of one column: strings if it is text.
  struct Run {
    Array numbers;
    std::vector<std::string_view> strings;
  };

  virtual ~ParquetFile() = default;

  virtual std::vector<Column> columns() const = 0;
  virtual uint64_t rows() const = 0;
  // A null is refused. A run is valid only during its visit.
  virtual void read(size_t column, const std::function<void(const Run&)>& visit) = 0;
};

}  // namespace graphfeed

// The caller owns the result.
extern "C" [[gnu::visibility("default")]] graphfeed::ParquetFile* graphfeed_open_parquet(
    const char* path);
