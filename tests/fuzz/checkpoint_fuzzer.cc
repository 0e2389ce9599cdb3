// Replaces one file of a small checkpoint, and loads its tables as a server would.

#include <filesystem>
#include <fstream>
#include <map>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"
#include "graphfeed/tables/checkpoint_folder.h"
#include "graphfeed/tables/checkpoint_shards.h"
#include "support/temporary_path.h"
#include "target.h"

namespace graphfeed::fuzz {
namespace {

namespace fs = std::filesystem;

void replace_file(const fs::path& path, std::string_view bytes) {
  // Writing over a file would make ext4 wait for the disk.
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
}

// The steps, rows and optimisers' state of each table, as one text.
std::string load_tables(const tables::Book& book, const v1::Checkpoint& checkpoint) {
  std::string loaded;
  const auto add = [&](const Mapping& memory) {
    loaded.append(reinterpret_cast<const char*>(memory.data()), memory.size());
  };
  for (int table = 0; table < checkpoint.tables_size(); ++table) {
    tables::Shard shard(book, checkpoint.tables(table).table(), book->held(),
                        {checkpoint.folder()});
    tables::load_shard(checkpoint, table, shard);
    shard.freeze(checkpoint.id(), [&](const tables::Shard::Contents& contents) {
      for (const auto& [optimizer, steps] : contents.steps) loaded += std::to_string(steps);
      add(contents.rows);
      for (const auto& [optimizer, state] : contents.state) add(state);
    });
  }
  return loaded;
}

struct Subject {
  Subject() {
    fs::copy(FIXTURES "/checkpoint_v1", folder, fs::copy_options::recursive);
    saved = tables::read_checkpoint(folder);
    saved_tables = load_tables(book, saved);
    intact[pointer] = read_file(pointer);
    for (const auto& entry : fs::directory_iterator(tables::data_folder(saved)))
      intact[entry.path()] = read_file(entry.path());
  }

  void point_at_contents(const FileRecord& record) const {
    replace_file(pointer, std::format(R"({{"format":"graphfeed-tables","version":1,"id":"{}",)"
                                      R"("files":{{"contents.json":{{"bytes":{},"xxh3":"{}"}}}}}})",
                                      saved.id(), record.bytes, record.xxh3));
  }

  tables::Book book = std::make_shared<PartitionBook>(FIXTURES "/partitions_v1");
  TemporaryPath temporary;
  fs::path folder = temporary.path();
  fs::path pointer = folder / "tables.json";
  v1::Checkpoint saved;
  std::string saved_tables;
  std::map<fs::path, std::string> intact;
};

// With new checksums, the file is as another program might have written it.
std::string load_with(const Subject& subject, const fs::path& path, std::string_view bytes,
                      bool new_checksums) {
  replace_file(path, bytes);
  const FileRecord record{bytes.size(), checksum_of(bytes)};
  if (new_checksums && path.filename() == "contents.json") subject.point_at_contents(record);
  v1::Checkpoint checkpoint = tables::read_checkpoint(subject.folder);
  tables::check_is_of_graph(checkpoint, subject.book->manifest());
  if (new_checksums && path.extension() == ".bin") {
    v1::CheckpointFile& listed = checkpoint.mutable_files()->at(path.filename().string());
    listed.set_bytes(record.bytes);
    listed.set_xxh3(record.xxh3);
  }
  return load_tables(subject.book, checkpoint);
}

}  // namespace

std::vector<std::string> make_seeds() {
  const Subject subject;
  std::vector<std::string> seeds;
  for (const auto& [path, bytes] : subject.intact) {
    const auto choice = static_cast<char>(seeds.size() / 2);
    std::string compact = bytes;
    if (path.extension() == ".json")
      std::erase_if(compact, [](char each) { return each == ' ' || each == '\n'; });
    seeds.push_back(std::string{choice, 0} + bytes);
    seeds.push_back(std::string{choice, 1} + compact);
  }
  return seeds;
}

void run(Input input) {
  static const Subject kSubject;
  const auto& [path, intact] =
      *std::next(kSubject.intact.begin(), input.below(kSubject.intact.size()));
  const bool new_checksums = input.flag();
  try {
    const std::string loaded = load_with(kSubject, path, input.rest(), new_checksums);
    expect(new_checksums || loaded == kSubject.saved_tables, "a load gives what was saved");
  } catch (const Error& error) {
    expect(std::string_view(error.what()).find(kSubject.folder.string()) != std::string_view::npos,
           "an error names the checkpoint", error.what());
  }
  replace_file(path, intact);
  replace_file(kSubject.pointer, kSubject.intact.at(kSubject.pointer));
}

}  // namespace graphfeed::fuzz
