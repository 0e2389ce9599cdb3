#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graphfeed/common/time_unit.h"

namespace graphfeed {

// What a table cannot say of its own columns. Each is by a column's name, or by a feature's.
struct ColumnOptions {
  // Returns false if there is no such option.
  bool set(const std::string& option, const std::string& column, const std::string& value);
  // Each option as `fill "age"`.
  std::vector<std::string> labels() const;

  std::map<std::string, std::string> fill;         // What a missing value becomes.
  std::map<std::string, std::string> time_format;  // As strptime takes it.
  std::map<std::string, TimeUnit> time_unit;       // What plain numbers count.
};

struct ChosenFeature {
  std::string name;
  std::vector<std::string> columns;  // "emb_*" stands for all that start so.
};

// Each overrides one thing that is otherwise inferred, or allows what is otherwise refused.
struct ReadingOptions {
  // By the name of its flag, with an underscore for a dash. Returns false if there is no such.
  bool set(const std::string& name, const std::string& value);

  std::optional<char> separator;  // A space stands for any run of spaces and tabs.
  std::optional<bool> header;
  std::optional<uint64_t> skip_rows;
  std::optional<std::string> comment;  // Empty for none.
  std::optional<bool> quotes;
  std::optional<char> decimal;
  std::optional<std::string> member;  // Of a .npz file.
  // A name for each column. "-" leaves one out, "x*3" stands for three and "x*" for all the rest.
  // "x:text" makes categories of any values.
  std::vector<std::string> columns;

  // The rest are about a whole table, and not about one of its files.
  std::optional<std::string> id_column;
  std::optional<std::vector<ChosenFeature>> features;  // By default, one for each other name.
  ColumnOptions of_columns;
  std::vector<std::string> missing;  // Further texts that stand for a missing value.
  bool drops_dangling = false;
  bool drops_repeated = false;
};

// Whether the option is one of those about a whole table.
bool is_table_option(const std::string& name);

}  // namespace graphfeed
