// Replaces one file of a tiny DistDGL graph, or one member of a .pt file, and reads the graph.

#include <zip.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <map>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/partitioner/dgl/dgl_input.h"
#include "graphfeed/partitioner/readers/zip_archive.h"
#include "support/temporary_path.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

namespace fs = std::filesystem;

struct Place {
  const char* graph;
  const char* file;
  // Changed within the ZIP file, so that its checksum is still right.
  const char* member = nullptr;
};

constexpr const char* kGraphBolt = "part0/fused_csc_sampling_graph.pt";
constexpr auto kPlaces = std::to_array<Place>({
    {"tiny_coo", "graph.json"},
    {"tiny_csr", "graph.json"},
    {"tiny_coo", "part0/graph.dgl"},
    {"tiny_csr", "part1/graph.dgl"},
    {"tiny_csc", "part0/graph.dgl"},
    {"tiny_coo", "part0/node_feat.dgl"},
    {"tiny_coo", "part1/edge_feat.dgl"},
    {"tiny_csr", "part0/orig_nids.dgl"},
    {"tiny_coo", "edge_mapping.pt"},
    {"tiny_coo", "edge_mapping.pt", "edge_mapping/data.pkl"},
    {"tiny_coo", kGraphBolt, "fused_csc_sampling_graph/data.pkl"},
    {"tiny_csc", kGraphBolt, "fused_csc_sampling_graph/data.pkl"},
    {"tiny_csc", kGraphBolt, "fused_csc_sampling_graph/data/1"},
    {"tiny_csc", kGraphBolt, "fused_csc_sampling_graph/data/2"},
    {"tiny_csc", kGraphBolt, "fused_csc_sampling_graph/data/3"},
});

// Without a counter for each place, libFuzzer would drop seeds that give the same graph.
__attribute__((used, section("__libfuzzer_extra_counters"))) uint8_t read_whole[kPlaces.size()];

// Inputs leave out the part of a graph.dgl that nothing reads.
constexpr size_t kPaddingStart = 32;
constexpr size_t kPaddingBytes = 4064;

bool is_padded(const Place& place) { return std::string_view(place.file).ends_with("graph.dgl"); }

fs::path make_folder(const fs::path& folder, const Place& place) {
  fs::copy(fs::path(FIXTURES) / place.graph, folder, fs::copy_options::recursive);
  // GraphBolt's file is read only in the absence of this one.
  if (std::string_view(place.file) == kGraphBolt) fs::remove(folder / "part0/graph.dgl");
  return folder;
}

// By name. Empty unless the place is a member.
using Members = std::map<std::string, std::string>;

Members read_members(const Place& place) {
  Members members;
  if (!place.member) return members;
  Workspace workspace(fs::temp_directory_path() / "out");
  const ZipArchive archive(fs::path(FIXTURES) / place.graph / place.file);
  for (const std::string& name : archive.names())
    members[name] = archive.extract(name, workspace)->read_text(0, UINT64_MAX);
  return members;
}

void write_members(const fs::path& path, const Members& members) {
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, bytes] : members) {
    zip_source_t* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
    zip_set_file_compression(archive, zip_file_add(archive, name.c_str(), source, 0), ZIP_CM_STORE,
                             0);
  }
  expect(zip_close(archive) == 0, "a ZIP file can be written");
}

// A copy of a fixture for each place, so that nothing needs restoring.
struct Subjects {
  Subjects() {
    fs::create_directory(root);
    for (const Place& place : kPlaces) {
      folders.push_back(make_folder(root / std::to_string(folders.size()), place));
      members.push_back(read_members(place));
    }
  }

  TemporaryPath temporary;
  fs::path root = temporary.path();
  std::vector<fs::path> folders;
  std::vector<Members> members;
};

void check_below(const Rows& ids, uint64_t bound) {
  for_each_block(ids, [&](uint64_t, const Array& block) {
    for (const uint64_t id : block.values<uint64_t>()) expect(id < bound, "a value is in range");
  });
}

void check_features(const std::vector<FeatureInput>& features, uint64_t count) {
  for (const FeatureInput& feature : features) {
    expect(feature.rows.count() == count, "a feature has a row for each ID", feature.name);
    for_each_block(feature.rows, [](uint64_t, const Array&) {});
  }
}

void check_graph(const GraphInput& graph, const dgl::PartConfig& config) {
  for (const NodeTypeInput& nodes : graph.node_types) {
    check_features(nodes.features, *nodes.count);
    check_below(nodes.assignment->rows, config.parts());
  }
  for (uint32_t relation = 0; relation < graph.relations.size(); ++relation) {
    const RelationInput& edges = graph.relations[relation];
    check_features(edges.features, edges.sources.count());
    check_below(edges.sources, config.nodes.count(config.ends[relation].source_type));
    check_below(edges.destinations, config.nodes.count(config.ends[relation].destination_type));
  }
}

}  // namespace

std::vector<std::string> make_seeds() {
  std::vector<std::string> seeds;
  for (const Place& place : kPlaces) {
    const fs::path path = fs::path(FIXTURES) / place.graph / place.file;
    std::string bytes = place.member ? read_members(place).at(place.member) : read_file(path);
    if (is_padded(place)) bytes.erase(kPaddingStart, kPaddingBytes);
    if (path.extension() == ".json")
      std::erase_if(bytes, [](char each) { return each == ' ' || each == '\n'; });
    seeds.push_back(static_cast<char>(seeds.size()) + bytes);
  }
  return seeds;
}

void run(Input input) {
  static const Subjects kSubjects;
  const uint32_t choice = input.below(kPlaces.size());
  const Place& place = kPlaces[choice];
  const fs::path& folder = kSubjects.folders[choice];
  std::string bytes(input.rest());
  if (is_padded(place) && bytes.size() > kPaddingStart)
    bytes.insert(kPaddingStart, kPaddingBytes, '\0');
  // Writing over a file would make ext4 wait for the disk.
  fs::remove(folder / place.file);
  if (place.member) {
    Members members = kSubjects.members[choice];
    members[place.member] = bytes;
    write_members(folder / place.file, members);
  } else {
    std::ofstream(folder / place.file, std::ios::binary) << bytes;
  }

  Workspace workspace(folder / "out", {.memory = 512 * kMiB});
  try {
    const dgl::PartConfig config = dgl::read_part_config(folder / "graph.json");
    check_graph(dgl::read_graph(config, workspace), config);
    read_whole[choice] = 1;
  } catch (const Error& error) {
    expect(std::string_view(error.what()).find(folder.string()) != std::string_view::npos,
           "an error names a file", error.what());
  }
}

}  // namespace graphfeed::fuzz
