#include "graphfeed/partition_book/json_files.h"

#include <limits>

#include "graphfeed/common/arithmetic.h"
#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partition_book/names.h"

namespace graphfeed::json_files {
namespace {

constexpr uint64_t kMaxRowBytes = uint64_t{1} << 40;
constexpr size_t kMaxPieces = 64;  // The sum of their sizes then cannot overflow.
constexpr int kMaxDepth = 64;

// The library copies values by recursion, so deep nesting would overflow the stack.
bool limit_depth(int depth, Json::parse_event_t, const Json&) {
  if (depth > kMaxDepth) fail(ErrorCode::kDamagedData, "it is nested too deeply");
  return true;
}

}  // namespace

void require(bool holds, const std::string& complaint) {
  if (!holds) fail(ErrorCode::kDamagedData, "{}", complaint);
}

uint64_t read_number(const Json& json, const std::string& what, uint64_t most) {
  require(json.is_number_unsigned() && json.get<uint64_t>() <= most,
          std::format("{} must be a whole number from 0 to {}", what, most));
  return json.get<uint64_t>();
}

const Json& read_list(const Json& json, const char* key) {
  require(json.at(key).is_array(), std::format("{} must be a list", key));
  return json.at(key);
}

void read_version(const Json& json, uint64_t known) {
  const uint64_t version = read_number(json.at("version"), "version", kMaxCount);
  require(version == known,
          std::format("the format version is {}, and this Graphfeed reads version {}; upgrade it",
                      version, known));
}

Json write_feature(const FeatureSchema& feature) {
  Json entry{
      {"name", feature.name}, {"dtype", name_of(feature.dtype)}, {"row_shape", feature.row_shape}};
  if (!feature.categories.empty()) entry["categories"] = feature.categories;
  if (feature.time_unit) entry["time_unit"] = name_of(*feature.time_unit);
  return entry;
}

FeatureSchema read_feature(const Json& entry) {
  const auto dtype_name = entry.at("dtype").get<std::string>();
  const auto dtype = find_dtype(dtype_name);
  require(dtype.has_value(), "unknown dtype " + quote(dtype_name));
  FeatureSchema feature{entry.at("name").get<std::string>(), *dtype};
  for (const Json& extent : read_list(entry, "row_shape")) {
    feature.row_shape.push_back(
        static_cast<int64_t>(read_number(extent, "row_shape", kMaxRowBytes)));
  }
  if (entry.contains("categories")) read_list(entry, "categories").get_to(feature.categories);
  if (entry.contains("time_unit")) {
    const auto unit = entry.at("time_unit").get<std::string>();
    feature.time_unit = find_time_unit(unit);
    require(feature.time_unit.has_value(), "unknown unit of time " + quote(unit));
  }
  require(feature.row_bytes() <= kMaxRowBytes, "the rows of a feature are too large");
  return feature;
}

Json write_files(const FileRecords& files) {
  Json json = Json::object();
  for (const auto& [path, file] : files) json[path] = {{"bytes", file.bytes}, {"xxh3", file.xxh3}};
  return json;
}

FileRecords read_files(const Json& owner) {
  FileRecords files;
  for (const auto& [path, file] : owner.at("files").items()) {
    files[path] = {read_number(file.at("bytes"), "bytes", std::numeric_limits<int64_t>::max()),
                   file.at("xxh3").get<std::string>()};
  }
  return files;
}

void write_contents(const Contents& contents, const std::string& folder, Json& owner) {
  Json& files = owner["files"] = Json::object();
  for (const auto& [path, bytes] : contents.files) files[path.substr(folder.size())] = bytes;
  // Each piece is a list, since the JSON library takes quadratic time over many keys or objects.
  Json& pieces = owner["pieces"] = Json::array();
  for (const auto& [array, own] : contents.arrays) {
    for (const auto& [file, offset, bytes, xxh3] : own) {
      pieces.push_back(Json::array(
          {array.substr(folder.size()), file.substr(folder.size()), offset, bytes, xxh3}));
    }
  }
}

Contents read_contents(const Json& owner, const std::string& folder, uint32_t format) {
  Contents contents;
  if (format == 1) {
    for (const auto& [path, file] : read_files(owner)) {
      contents.files[path] = file.bytes;
      contents.arrays[path.substr(0, path.rfind(".bin"))] = {{path, 0, file.bytes, file.xxh3}};
    }
    return contents;
  }
  for (const auto& [name, bytes] : owner.at("files").items()) {
    require(name.find('/') == name.npos && name.ends_with(".bin") &&
                file_names::version_of(folder + name),
            quote(name) + " is not the name of a file of arrays");
    contents.files[folder + name] = read_number(bytes, "a file's size", kMaxCount);
  }
  for (const Json& entry : read_list(owner, "pieces")) {
    const std::string array = entry.at(0).get<std::string>();
    const Piece piece{folder + entry.at(1).get<std::string>(),
                      read_number(entry.at(2), "a piece's offset", kMaxCount),
                      read_number(entry.at(3), "a piece's size", kMaxCount),
                      entry.at(4).get<std::string>()};
    std::vector<Piece>& pieces = contents.arrays[folder + array];
    const auto file = contents.files.find(piece.file);
    if (file == contents.files.end() || piece.offset + piece.bytes > file->second ||
        piece.bytes == 0 || (pieces.empty() && piece.offset % kCacheLine != 0)) {
      fail(ErrorCode::kDamagedData, "a piece of {} has no place in a listed file", quote(array));
    }
    pieces.push_back(piece);
    if (pieces.size() > kMaxPieces)
      fail(ErrorCode::kDamagedData, "{} has more than {} pieces", quote(array), kMaxPieces);
  }
  return contents;
}

void parse_file(const std::string& path, const std::string& text,
                const std::function<void(const Json&)>& reader) {
  try {
    reader(Json::parse(text, limit_depth));
  } catch (const std::exception& exception) {
    fail(ErrorCode::kDamagedData, "{}: {}", quote(path), exception.what());
  }
}

}  // namespace graphfeed::json_files
