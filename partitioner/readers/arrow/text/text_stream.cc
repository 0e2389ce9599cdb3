#include "graphfeed/partitioner/readers/arrow/text/text_stream.h"

#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>
#include <unicode/ucnv.h>

#include <array>

#include "graphfeed/partitioner/readers/arrow/arrow_io.h"

namespace graphfeed {
namespace {

struct Compression {
  std::string_view magic;
  const char* name;
  arrow::Compression::type type;
};

constexpr std::array<Compression, 4> kCompressions{
    {{"\x1F\x8B", "gzip", arrow::Compression::GZIP},
     {"\x28\xB5\x2F\xFD", "zstd", arrow::Compression::ZSTD},
     {"\x04\x22\x4D\x18", "lz4", arrow::Compression::LZ4_FRAME},
     {"BZh91AY&SY", "bzip2", arrow::Compression::BZ2}}};

}  // namespace

class TextStream::Decoder {
 public:
  explicit Decoder(const char* encoding)
      : encoding_(encoding),
        from_(ucnv_open(encoding, &status_)),
        to_(ucnv_open("UTF-8", &status_)) {
    ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, {}, {}, {}, &status_);
  }

  // Empty `bytes` mark the end of the file.
  void decode(std::string_view bytes, std::string& text) {
    const size_t before = text.size();
    text.resize(before + 3 * (bytes.size() + pivot_.size()));
    char* out = text.data() + before;
    const char* in = bytes.data();
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, text.data() + text.size(), &in,
                   in + bytes.size(), pivot_.data(), &pivot_read_, &pivot_write_,
                   pivot_.data() + pivot_.size(), 0, static_cast<UBool>(bytes.empty()), &status_);
    if (U_FAILURE(status_))
      refuse("its byte order mark says {}, but its text is not valid in that encoding", encoding_);
    text.resize(out - text.data());
  }

 private:
  const char* encoding_;
  UErrorCode status_ = U_ZERO_ERROR;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, 1024> pivot_;
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_write_ = pivot_.data();
};

TextStream::TextStream(const std::shared_ptr<const DiskFile>& file) {
  arrow::MemoryPool* const pool = plain_pool();
  bytes_ = file_ = as_arrow_file(file, pool);
  if (file->is_remote())
    bytes_ = checked(arrow::io::BufferedInputStream::Create(4 * kMiB, pool, bytes_));
  const std::string start = file->read_text(0, 16);
  for (const auto& [magic, name, type] : kCompressions) {
    if (!start.starts_with(magic)) continue;
    const std::shared_ptr codec = checked(arrow::util::Codec::Create(type));
    bytes_ = checked(arrow::io::CompressedInputStream::Make(codec.get(), bytes_, pool));
    codec_ = codec;
    complaint_ = std::format("its {} data is cut short or damaged", name);
    form_ = std::format("{}, ", name);
  }
  append_bytes(waiting_, 8);
  UErrorCode status = U_ZERO_ERROR;
  int32_t mark = 0;
  const char* encoding = ucnv_detectUnicodeSignature(
      waiting_.data(), static_cast<int32_t>(waiting_.size()), &mark, &status);
  waiting_.erase(0, mark);
  if (!encoding || encoding == std::string_view("UTF-8")) return;
  decoder_ = std::make_unique<Decoder>(encoding);
  form_ += std::format("{}, ", encoding);
}

TextStream::~TextStream() = default;

uint64_t TextStream::position() const { return checked(file_->Tell()); }

void TextStream::append_bytes(std::string& bytes, uint64_t most) {
  const size_t before = bytes.size();
  bytes.resize(before + most);
  bytes.resize(before +
               checked(bytes_->Read(static_cast<int64_t>(most), &bytes[before]), complaint_));
}

bool TextStream::read_more(std::string& text, uint64_t bytes) {
  const size_t before = text.size();
  std::string& raw = decoder_ ? waiting_ : text += std::exchange(waiting_, {});
  append_bytes(raw, bytes);
  if (!decoder_) return text.size() > before;
  const std::string undecoded = std::exchange(waiting_, {});
  decoder_->decode(undecoded, text);
  return !undecoded.empty();
}

}  // namespace graphfeed
