#include "graphfeed/partitioner/readers/zip_archive.h"

#include <zip.h>

#include <algorithm>

#include "graphfeed/common/error.h"
#include "graphfeed/common/text.h"

namespace graphfeed {

ZipArchive::ZipArchive(const std::string& path) : archive_(nullptr, zip_discard) {
  open_for_reading(path);
  int code = 0;
  archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (!archive_) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    fail(ErrorCode::kDamagedData, "it is not a whole ZIP file: {}", cause);
  }
  for (int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    const char* name = zip_get_name(archive_.get(), i, ZIP_FL_ENC_RAW);
    names_.emplace_back(name ? name : "");
  }
}

bool ZipArchive::has(const std::string& name) const { return std::ranges::count(names_, name) > 0; }

std::shared_ptr<const DiskFile> ZipArchive::extract(const std::string& name,
                                                    Workspace& workspace) const {
  const auto fail_with = [&](const char* cause) {
    fail(ErrorCode::kDamagedData, "cannot unpack {}: {}", quote(name), cause);
  };
  const size_t position = std::ranges::find(names_, name) - names_.begin();
  zip_stat_t status;
  if (zip_stat_index(archive_.get(), position, 0, &status) != 0) fail_with("it is not in the file");
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(
      zip_fopen_index(archive_.get(), position, 0), zip_fclose);
  if (!member) fail_with(zip_strerror(archive_.get()));

  workspace.begin("unpacking " + quote(name), status.size);
  const auto file = workspace.scratch_file();
  std::vector<std::byte> block(std::min(status.size, kMiB) + 1);
  while (const int64_t count = zip_fread(member.get(), block.data(), block.size())) {
    if (count < 0) fail_with(zip_file_strerror(member.get()));
    file->append(std::span(block).first(count));
    workspace.advance(count);
  }
  return file;
}

}  // namespace graphfeed
