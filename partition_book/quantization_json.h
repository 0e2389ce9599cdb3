#pragma once

#include "graphfeed/partition_book/json_files.h"

// A quantized feature's table in graph.json. Every float comes back to the bit.
namespace graphfeed::json_files {

Json write_quantization(const Quantization& quantization);
Quantization read_quantization(const Json& json, const FeatureSchema& feature);

}  // namespace graphfeed::json_files
