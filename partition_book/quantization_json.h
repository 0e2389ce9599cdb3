#pragma once

#include "graphfeed/partition_book/json_files.h"

// Writes and reads a quantized feature's parameters in graph.json. Every float round-trips exactly.
namespace graphfeed::json_files {

Json write_quantization(const Quantization& quantization);
Quantization read_quantization(const Json& json, const FeatureSchema& feature);

}  // namespace graphfeed::json_files
