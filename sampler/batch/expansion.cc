#include "graphfeed/sampler/batch/expansion.h"

#include "graphfeed/sampler/batch/hop_expansion.h"

namespace graphfeed {

const Expansion& expansion_of(const v1::RegisterLoaderRequest&) {
  static const HopExpansion kHops;
  return kHops;
}

}  // namespace graphfeed
