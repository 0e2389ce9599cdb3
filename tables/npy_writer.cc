#include <boost/nowide/utf/convert.hpp>
#include <cstring>
#include <format>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/npy_format.h"
#include "graphfeed/tables/export_writer.h"

namespace graphfeed::tables {
namespace {

std::string descriptor_of(DType dtype) {
  return std::format("{}{}{}", size_of(dtype) == 1 ? '|' : '<',
                     npy::kKindLetters.at(static_cast<size_t>(kind_of(dtype))), size_of(dtype));
}

// Version 1.0 of NumPy's format.
void write_header(const ExportWriter::Sink& sink, const std::string& descriptor,
                  const std::vector<int64_t>& shape) {
  std::string extents;
  for (const int64_t extent : shape) extents += std::format("{}, ", extent);
  constexpr size_t kTextAt = npy::kLengthAt + sizeof(uint16_t);
  std::string header = std::string(npy::kMagic) + '\x01';
  header.resize(kTextAt);
  header +=
      std::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", descriptor, extents);
  header.resize(round_up(header.size() + 1, 64), ' ');
  header.back() = '\n';
  const auto length = static_cast<uint16_t>(header.size() - kTextAt);
  std::memcpy(&header[npy::kLengthAt], &length, sizeof(length));
  sink(std::as_bytes(std::span(header)));
}

class NpyWriter : public ExportWriter {
 public:
  NpyWriter(const Layout& layout, Sink rows, Sink ids)
      : width_(std::max<uint64_t>(layout.longest_string.value_or(0), 1)),
        rows_(std::move(rows)),
        ids_(std::move(ids)) {
    write_header(rows_, descriptor_of(layout.rows.dtype), layout.rows.shape_for(layout.count));
    write_header(ids_,
                 layout.longest_string ? std::format("<U{}", width_) : descriptor_of(DType::kInt64),
                 {static_cast<int64_t>(layout.count)});
  }

  void write(const Block& block) override {
    rows_(block.rows);
    ids_(std::as_bytes(block.ids));
    std::u32string padded;
    for (size_t i = 0; i < block.strings.size(); ++i) {
      const std::string_view string = block.strings[i];
      const size_t end = padded.size() + width_;
      padded += boost::nowide::utf::convert_string<char32_t>(std::to_address(string.begin()),
                                                             std::to_address(string.end()));
      padded.resize(end);
      if (end < kMiB && i + 1 < block.strings.size()) continue;
      ids_(std::as_bytes(std::span(padded)));
      padded.clear();
    }
  }

 private:
  uint64_t width_;
  Sink rows_;
  Sink ids_;
};

}  // namespace

std::unique_ptr<ExportWriter> make_npy_writer(const ExportWriter::Layout& layout,
                                              ExportWriter::Sink rows, ExportWriter::Sink ids) {
  return std::make_unique<NpyWriter>(layout, std::move(rows), std::move(ids));
}

}  // namespace graphfeed::tables
