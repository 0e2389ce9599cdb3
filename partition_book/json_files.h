#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "graphfeed/partition_book/manifest.h"

// JSON helpers for the manifests of partitions and checkpoints. Their errors are kDamagedData.
namespace graphfeed::json_files {

using Json = nlohmann::ordered_json;

inline constexpr uint64_t kMaxCount = uint64_t{1} << 56;

void require(bool holds, const std::string& complaint);

// Checks the range, because the JSON library would silently convert -1 or 0.5 to unsigned.
uint64_t read_number(const Json& json, const std::string& what, uint64_t most);
const Json& read_list(const Json& json, const char* key);
// Throws unless the file's format number, under the key "version", is `known`.
void read_version(const Json& json, uint64_t known);

// The name, dtype and row shape, and any categories or unit of time.
Json write_feature(const FeatureSchema& feature);
FeatureSchema read_feature(const Json& entry);

Json write_files(const FileRecords& files);
FileRecords read_files(const Json& owner);

// `folder` is the manifest's, and is empty or ends in a slash. write_contents() adds keys to
// `owner`.
void write_contents(const Contents& contents, const std::string& folder, Json& owner);
Contents read_contents(const Json& owner, const std::string& folder, uint32_t format);

// Parses the text, passes it to `reader`, and names `path` in any error.
void parse_file(const std::string& path, const std::string& text,
                const std::function<void(const Json&)>& reader);

}  // namespace graphfeed::json_files
