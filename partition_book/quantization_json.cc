#include "graphfeed/partition_book/quantization_json.h"

#include <array>
#include <cmath>
#include <format>
#include <limits>

#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/checksum.h"

namespace graphfeed::json_files {
namespace {

constexpr std::array<const char*, Quantization::kParts> kPartNames{"zeroes", "steps", "lowest",
                                                                   "highest"};

// Damaged parameters would change the feature's values, so they have a checksum like the codes.
std::string checksum_of_table(const Quantization& quantization) {
  Checksum checksum;
  checksum.add(std::as_bytes(std::span(quantization.table)));
  return checksum.to_hex();
}

bool fits_a_float(const Json& json) {
  return json.is_number() && std::abs(json.get<double>()) <= std::numeric_limits<float>::max();
}

}  // namespace

Json write_quantization(const Quantization& quantization) {
  Json json{{"bits", quantization.bits}};
  const float* part = quantization.table.data();
  for (const char* name : kPartNames) {
    json[name] = std::vector<double>(part, part + quantization.width());
    part += quantization.width();
  }
  json["xxh3"] = checksum_of_table(quantization);
  return json;
}

Quantization read_quantization(const Json& json, const FeatureSchema& feature) {
  const std::string what = "the quantization of " + quote(feature.name);
  const uint64_t width = feature.row_bytes() / sizeof(float);
  require(feature.dtype == DType::kFloat32 && width > 0, what + " needs rows of float32");
  require(json.at("bits") == 8 || json.at("bits") == 4, what + " must have 8 or 4 bits");
  Quantization quantization{json.at("bits").get<uint32_t>()};
  for (const char* name : kPartNames) {
    const Json& part = read_list(json, name);
    require(part.size() == width && std::all_of(part.begin(), part.end(), fits_a_float),
            std::format("in {}, {} must have {} finite float32 numbers", what, name, width));
    for (const Json& number : part) quantization.table.push_back(number.get<float>());
  }
  require(json.at("xxh3") == checksum_of_table(quantization),
          what + " does not match its checksum");
  return quantization;
}

}  // namespace graphfeed::json_files
