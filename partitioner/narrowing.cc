#include "graphfeed/partitioner/narrowing.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <set>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/quantize/codes.h"
#include "graphfeed/partitioner/quantize/table_choice.h"

namespace graphfeed {
namespace {

// To the nearest, with ties to even.
uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Returns whether the result is infinite.
bool store(float value, DType dtype, std::byte* out) {
  if (dtype == DType::kFloat32) {
    std::memcpy(out, &value, sizeof(value));
    return std::isinf(value);
  }
  const bool half = dtype == DType::kFloat16;
  const uint16_t bits =
      half ? std::bit_cast<uint16_t>(static_cast<_Float16>(value)) : to_bfloat16(value);
  std::memcpy(out, &bits, sizeof(bits));
  return (bits & 0x7fff) == (half ? 0x7c00 : 0x7f80);
}

void undo_quantization(FeatureSchema& schema, Rows& rows) {
  if (!schema.quantization) return;
  rows = decode_rows(rows, *schema.quantization, schema.row_shape);
  schema.quantization.reset();
}

void quantize(FeatureSchema& schema, Rows& rows, uint32_t bits, const std::string& what,
              Workspace& workspace) {
  if (schema.quantization && schema.quantization->bits == bits) return;
  undo_quantization(schema, rows);
  if (is_integer(schema.dtype) || schema.dtype == DType::kBool) {
    refuse(
        "{} is {}, and only floats can be stored in {} bits; if it holds amounts, and no labels or "
        "IDs, give it as floats, or partition with store_as float32 and then again with the bits",
        what, name_of(schema.dtype), bits);
  }
  if (rows.row_bytes() == 0) refuse("{} has no numbers to store in {} bits", what, bits);
  const Rows values = schema.dtype == DType::kFloat64 ? narrow(rows, DType::kFloat32, what)
                                                      : cast(rows, DType::kFloat32);
  schema.dtype = DType::kFloat32;
  schema.quantization = choose_table(values, bits, what, workspace);
  rows = encode_rows(values, *schema.quantization);
}

void narrow_feature(FeatureSchema& schema, Rows& rows, const std::string& wanted,
                    const std::string& what, Workspace& workspace) {
  if (schema.time_unit)
    workspace.warn(
        what + " has times, which rounding may move into a seed's past; leave it out of store_as");
  if (wanted == "8bit" || wanted == "4bit")
    return quantize(schema, rows, wanted == "8bit" ? 8 : 4, what, workspace);
  const std::optional<DType> dtype = find_dtype(wanted);
  if (dtype != DType::kFloat16 && dtype != DType::kBFloat16 && dtype != DType::kFloat32) {
    refuse(R"({} cannot be stored as {} (valid: "float16", "bfloat16", "float32", "8bit", "4bit"))",
           what, quote(wanted));
  }
  undo_quantization(schema, rows);
  if (schema.dtype == dtype) return;
  if (dtype != DType::kFloat32 && schema.dtype != DType::kFloat32 &&
      schema.dtype != DType::kFloat64) {
    refuse("{} is {}, and only float32 and float64 can be stored as {}", what,
           name_of(schema.dtype), wanted);
  }
  schema.dtype = *dtype;
  rows = narrow(rows, *dtype, what);
}

}  // namespace

// Doubles go by way of float, as they do in PyTorch.
Rows narrow(const Rows& given, DType dtype, const std::string& what) {
  const Rows wide = cast(given, DType::kFloat64);
  const uint64_t width = wide.row_bytes() / sizeof(double);
  return convert(wide, dtype, wide.row_shape(),
                 [=, size = size_of(dtype)](const std::byte* in, uint64_t first, uint64_t count,
                                            std::byte* out) {
                   const auto* values = reinterpret_cast<const double*>(in);
                   for (uint64_t i = 0; i < count * width; ++i) {
                     if (!store(static_cast<float>(values[i]), dtype, out + i * size) ||
                         !std::isfinite(values[i]))
                       continue;
                     refuse("{}: {} at {} is too large for {}", what, values[i],
                            wide.where(first + i / width), name_of(dtype));
                   }
                 });
}

void narrow_features(RankedGraph& graph, const StoredDTypes& dtypes, Workspace& workspace) {
  std::set<std::string> names;
  const auto narrow_all = [&](std::vector<FeatureSchema>& schemas, auto& features,
                              const std::string& noun, auto rows_of) {
    for (size_t i = 0; i < features.size(); ++i) {
      FeatureSchema& schema = schemas[i];
      names.insert(quote(schema.name));
      const auto wanted = dtypes.find(schema.name);
      if (wanted == dtypes.end()) continue;
      narrow_feature(schema, std::invoke(rows_of, features[i]), wanted->second,
                     noun + " feature " + quote(schema.name), workspace);
    }
  };
  Schema& schema = graph.schema;
  for (uint32_t type = 0; type < graph.nodes.size(); ++type) {
    narrow_all(schema.node_types[type].features, graph.nodes[type].features, schema.node_noun(type),
               &NodeRows::rows);
  }
  for (uint32_t relation = 0; relation < graph.edges.size(); ++relation) {
    // An added reverse shares its forward relation's rows, so they need not be scanned twice.
    if (const uint32_t forward = schema.relations[relation].reverse.value_or(relation);
        forward < relation) {
      schema.relations[relation].features = schema.relations[forward].features;
      graph.edges[relation].features = graph.edges[forward].features;
      continue;
    }
    narrow_all(schema.relations[relation].features, graph.edges[relation].features,
               schema.edge_noun(relation), std::identity());
  }
  for (const auto& [name, dtype] : dtypes) {
    if (names.contains(quote(name))) continue;
    refuse("there is no feature {} to store as {} (valid: {})", quote(name), quote(dtype),
           join({names.begin(), names.end()}));
  }
}

}  // namespace graphfeed
