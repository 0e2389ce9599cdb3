#pragma once

#include <span>
#include <string>

#include "graphfeed/partition_book/ids.h"
#include "graphfeed/proto/tables.pb.h"

// A row's initial values depend only on the initializer and the user's ID, and are the same on
// every machine. Changing anything here changes every user's results.
namespace graphfeed::tables {

// Throws unless the initializer is valid for the table.
void check_initializer(const v1::Initializer& initializer, const v1::Table& table);

// For messages: "normal values of scale 1 from the seed 0".
std::string describe(const v1::Initializer& initializer);

// `rows` must hold `width` zeroes for each ID.
void fill_initial_rows(const v1::Initializer& initializer, std::span<const UserId> ids,
                       uint64_t width, float* rows);

}  // namespace graphfeed::tables
