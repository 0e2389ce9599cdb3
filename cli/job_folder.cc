#include "graphfeed/cli/job_folder.h"

#include <filesystem>

#include "graphfeed/cli/progress.h"
#include "graphfeed/common/os/object_store.h"
#include "graphfeed/common/text.h"
#include "graphfeed/deploy/job_output.h"
#include "graphfeed/partition_book/names.h"
#include "graphfeed/partitioner/dgl/conversion.h"

namespace graphfeed {

namespace fs = std::filesystem;

JobFolder::JobFolder(const std::string& given, const std::optional<std::string>& import_to) {
  fs::path folder = given;
  if (!is_url(given) && dgl::is_part_config(given)) {
    dgl_config_ = given;
    folder = import_to ? fs::path(*import_to) : folder.replace_extension(".graphfeed");
    // The stamp file is the folder's path plus a suffix, so a trailing slash would put it inside.
    while (folder.has_relative_path() && (!folder.has_filename() || folder.filename() == "."))
      folder = folder.parent_path();
  } else if (folder.filename() == file_names::kManifest) {
    folder = folder.parent_path();
  }
  path_ = folder;
}

void JobFolder::prepare() const {
  if (!dgl_config_) return;
  const auto note = [](const std::string& line) {
    clear_progress();
    say(line);
  };
  dgl::Conversion(*dgl_config_, path_).update({.on_progress = show_progress, .on_note = note});
  note(std::format("using {}, the conversion of {}", quote(path_), quote(*dgl_config_)));
}

std::optional<uint32_t> JobFolder::rehearse() const {
  if (!dgl_config_ || dgl::Conversion(*dgl_config_, path_).is_current()) return std::nullopt;
  say(std::format("would first convert {} to {}", quote(*dgl_config_), quote(path_)));
  return dgl::read_part_config(*dgl_config_).parts();
}

}  // namespace graphfeed
