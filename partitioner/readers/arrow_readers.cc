#include "graphfeed/partitioner/readers/arrow_readers.h"

#include "graphfeed/common/os/module.h"

namespace graphfeed {

const ArrowReaders& arrow_readers() {
  static const ArrowReaders* const kLoaded = reinterpret_cast<decltype(&graphfeed_arrow_readers)>(
      find_in_module("graphfeed-readers.so", "graphfeed_arrow_readers"))();
  return *kLoaded;
}

}  // namespace graphfeed
