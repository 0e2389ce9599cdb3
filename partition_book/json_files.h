#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "graphfeed/partition_book/manifest.h"

// What the manifests of partitions and of checkpoints share. Complaints are kDamagedData.
namespace graphfeed::json_files {

using Json = nlohmann::ordered_json;

inline constexpr uint64_t kMaxCount = uint64_t{1} << 56;

void require(bool holds, const std::string& complaint);

// The library would turn -1 or 0.5 into some unsigned number without a word.
uint64_t read_number(const Json& json, const std::string& what, uint64_t most);
const Json& read_list(const Json& json, const char* key);
// Refuses a version other than `known`.
void read_version(const Json& json, uint64_t known);

// The name, dtype and row shape, and any categories or unit of time.
Json write_feature(const FeatureSchema& feature);
FeatureSchema read_feature(const Json& entry);

Json write_files(const FileRecords& files);
FileRecords read_files(const Json& owner);

// Of a manifest in `folder`, which is empty or ends in a slash. The first adds to `owner`.
void write_contents(const Contents& contents, const std::string& folder, Json& owner);
Contents read_contents(const Json& owner, const std::string& folder, uint32_t format);

// Hands the text, parsed, to `reader`, and names `path` in any error.
void parse_file(const std::string& path, const std::string& text,
                const std::function<void(const Json&)>& reader);

}  // namespace graphfeed::json_files
