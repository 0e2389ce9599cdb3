#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graphfeed/common/schema.h"

namespace graphfeed::tables {

// Writes an exported table in one file format. It is given the rows in blocks, in order of ID.
class ExportWriter {
 public:
  using Sink = std::function<void(std::span<const std::byte>)>;

  struct Layout {
    FeatureSchema rows;  // Never bfloat16.
    uint64_t count;
    // Set if the IDs are strings: the length of the longest, in code points.
    std::optional<uint64_t> longest_string;
  };
  // Has either `ids` or `strings`, as the layout says.
  struct Block {
    uint64_t count;
    std::span<const int64_t> ids;
    std::span<const std::string_view> strings;
    std::span<const std::byte> rows;
  };

  virtual ~ExportWriter() = default;

  virtual void write(const Block& block) = 0;
  virtual void finish() {}
};

std::unique_ptr<ExportWriter> make_npy_writer(const ExportWriter::Layout& layout,
                                              ExportWriter::Sink rows, ExportWriter::Sink ids);

}  // namespace graphfeed::tables

// In the module graphfeed-parquet-writer.so. The caller owns the result.
extern "C" [[gnu::visibility("default")]] graphfeed::tables::ExportWriter*
graphfeed_make_parquet_writer(const graphfeed::tables::ExportWriter::Layout& layout,
                              const graphfeed::tables::ExportWriter::Sink& sink);
