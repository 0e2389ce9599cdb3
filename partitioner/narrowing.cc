#include "graphfeed/partitioner/narrowing.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <set>
#include <utility>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {
namespace {

// To the nearest, with ties to even.
uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Doubles go by way of float, as they do in PyTorch.
template <typename Wide>
Array narrow(const Array& wide, DType dtype, const std::string& what, const InterruptCheck& check) {
  const bool half = dtype == DType::kFloat16;
  const uint16_t infinity = half ? 0x7c00 : 0x7f80;
  std::vector<uint16_t> rounded(wide.size());
  for (uint64_t i = 0; i < rounded.size(); ++i) {
    if (i % (1 << 22) == 0) check();
    Wide value;
    std::memcpy(&value, wide.data + i * sizeof(Wide), sizeof(Wide));
    const auto single = static_cast<float>(value);
    rounded[i] =
        half ? std::bit_cast<uint16_t>(static_cast<_Float16>(single)) : to_bfloat16(single);
    if ((rounded[i] & 0x7fff) == infinity && std::isfinite(value)) {
      refuse("{}: {} at row {} is too large for {}", what, value, i / (wide.size() / wide.rows()),
             name_of(dtype));
    }
  }
  return make_array(dtype, std::move(rounded), wide.shape);
}

}  // namespace

void narrow_features(RankedGraph& graph, const std::map<std::string, std::string>& dtypes,
                     const InterruptCheck& check) {
  std::set<std::string> names;
  const auto narrow_all = [&](std::vector<FeatureSchema>& schemas, std::vector<Array>& features,
                              const std::string& noun) {
    for (size_t i = 0; i < schemas.size(); ++i) {
      names.insert(quote(schemas[i].name));
      const auto wanted = dtypes.find(schemas[i].name);
      if (wanted == dtypes.end()) continue;
      const std::string what = noun + " feature " + quote(schemas[i].name);
      const std::optional<DType> dtype = find_dtype(wanted->second);
      if (dtype != DType::kFloat16 && dtype != DType::kBFloat16) {
        refuse(R"({} cannot be stored as {} (valid: "float16", "bfloat16"))", what,
               quote(wanted->second));
      }
      const DType given = std::exchange(schemas[i].dtype, *dtype);
      if (given == DType::kFloat32) {
        features[i] = narrow<float>(features[i], *dtype, what, check);
      } else if (given == DType::kFloat64) {
        features[i] = narrow<double>(features[i], *dtype, what, check);
      } else if (given != dtype) {
        refuse("{} is {}, and only float32 and float64 can be stored as {}", what, name_of(given),
               wanted->second);
      }
    }
  };
  Schema& schema = graph.schema;
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    narrow_all(schema.node_types[type].features, graph.nodes[type].features,
               schema.node_noun(type));
  }
  for (uint32_t relation = 0; relation < graph.edges.size(); ++relation) {
    narrow_all(schema.relations[relation].features, graph.edges[relation].features,
               schema.edge_noun(relation));
  }
  for (const auto& [name, dtype] : dtypes) {
    if (names.contains(quote(name))) continue;
    refuse("there is no feature {} to store as {} (valid: {})", quote(name), quote(dtype),
           join({names.begin(), names.end()}));
  }
}

}  // namespace graphfeed
