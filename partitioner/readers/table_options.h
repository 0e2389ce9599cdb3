#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/time_unit.h"

namespace graphfeed {

// Options for particular columns. Each map is keyed by a column's name or a feature's.
struct ColumnOptions {
  // Returns false if there is no such option.
  bool set(const std::string& option, const std::string& column, const std::string& value);
  // Labels for messages, such as `fill "age"`.
  std::vector<std::string> labels() const;

  std::map<std::string, std::string> fill;         // What a missing value becomes.
  std::map<std::string, std::string> time_format;  // As strptime takes it.
  std::map<std::string, TimeUnit> time_unit;       // The unit of times that are plain numbers.
};

struct ChosenFeature {
  std::string name;
  std::vector<std::string> columns;  // "emb_*" matches all with that prefix.
};

// Each option overrides something that is otherwise inferred, or allows what is otherwise an error.
struct ReadingOptions {
  // `name` is that of the flag, with underscores for dashes. Returns false if there is no such
  // option.
  bool set(const std::string& name, const std::string& value);

  std::optional<char> separator;  // A space stands for any run of spaces and tabs.
  std::optional<bool> header;
  std::optional<uint64_t> skip_rows;
  std::optional<std::string> comment;  // Empty for none.
  std::optional<bool> quotes;
  std::optional<char> decimal;
  std::optional<std::string> member;  // The array to read from a .npz file.
  // A name for each column. "-" leaves one out, "x*3" stands for three and "x*" for all the rest.
  // "x:text" makes categories of any values.
  std::vector<std::string> columns;

  // The remaining options apply to a whole table, and not to one of its files.
  std::optional<std::string> id_column;
  // By default, one for each other column name.
  std::optional<std::vector<ChosenFeature>> features;
  ColumnOptions of_columns;
  std::vector<std::string> missing;  // Further texts that stand for a missing value.
  bool drops_dangling = false;
  bool drops_repeated = false;
};

// Whether the option applies to a whole table.
bool is_table_option(const std::string& name);

}  // namespace graphfeed
