#pragma once

#include "graphfeed/partitioner/readers/table.h"
#include "graphfeed/partitioner/readers/warehouse_layout.h"

struct ArrowArrayStream;

// Arrow and its libraries are slow to load, and servers run from the same program as the readers.
// So the readers in arrow/ are a module that is loaded on first use, and this is its interface.
namespace graphfeed {

struct FileToRead {
  std::shared_ptr<const DiskFile> file;
  std::string label;
  Purpose purpose;
  const ReadingOptions& options;
  const InputTable* first;  // An earlier file of the same table, or null.
};

class ArrowReaders {
 public:
  virtual ~ArrowReaders() = default;

  // Opens Parquet, Arrow IPC or text. An empty file gives a table with no columns.
  virtual std::unique_ptr<InputTable> open_file(const FileToRead& given,
                                                const Workspace& workspace) const = 0;
  // Takes ownership of a stream of Arrow's C interface.
  virtual std::unique_ptr<InputTable> open_stream(ArrowArrayStream& stream,
                                                  const std::string& label,
                                                  const Workspace& workspace) const = 0;
  virtual std::unique_ptr<InputTable> add_folder_keys(std::unique_ptr<InputTable> table,
                                                      const FolderKeys& keys) const = 0;
  // Normalises text to Unicode's form NFC.
  virtual std::string compose(std::string_view text) const = 0;
};

// Loads the module on the first call. A program that links the module's code directly, as a fuzzer
// does, gets the module's own definition of this function.
const ArrowReaders& arrow_readers();

}  // namespace graphfeed

extern "C" [[gnu::visibility("default")]] const graphfeed::ArrowReaders* graphfeed_arrow_readers();
