#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include "graphfeed/partitioner/readers/arrow/added_columns.h"
#include "graphfeed/partitioner/readers/arrow/text/text_table.h"
#include "graphfeed/partitioner/readers/arrow/typed_table.h"

namespace graphfeed {
namespace {

class Readers : public ArrowReaders {
 public:
  std::unique_ptr<InputTable> open_file(const FileToRead& given,
                                        const Workspace& workspace) const override {
    const std::string start = given.file->read_text(0, 6);
    if (start.starts_with("PAR1\x15")) return open_parquet_table(given, workspace);
    if (start == "ARROW1") return open_ipc_table(given, false, workspace);
    if (start.starts_with("\xFF\xFF\xFF\xFF")) return open_ipc_table(given, true, workspace);
    return open_text_table(given);
  }

  std::unique_ptr<InputTable> open_stream(ArrowArrayStream& stream, const std::string& label,
                                          const Workspace& workspace) const override {
    return within(label, [&] { return open_stream_table(stream, label, workspace); });
  }

  std::unique_ptr<InputTable> add_folder_keys(std::unique_ptr<InputTable> table,
                                              const FolderKeys& keys) const override {
    return with_folder_keys(std::move(table), keys);
  }

  std::string compose(std::string_view text) const override {
    std::string composed;
    icu::StringByteSink sink(&composed);
    UErrorCode status = U_ZERO_ERROR;
    if (const icu::Normalizer2* form = icu::Normalizer2::getNFCInstance(status))
      form->normalizeUTF8(0, text, sink, nullptr, status);
    if (U_FAILURE(status)) fail(ErrorCode::kInternal, "ICU fails: {}", u_errorName(status));
    return composed;
  }
};

}  // namespace

const ArrowReaders& arrow_readers() {
  static const Readers kReaders;
  return kReaders;
}

}  // namespace graphfeed

const graphfeed::ArrowReaders* graphfeed_arrow_readers() { return &graphfeed::arrow_readers(); }
