#pragma once

#include <map>
#include <string>

namespace graphfeed {

// The options that decide a loader's batches, apart from its rank, as text by option name. An
// option at its default is left out, so that adding an option does not invalidate saved states.
using LoaderTerms = std::map<std::string, std::string>;

// The key of the graph's version, set from version 2 on. The version is only informative:
// `graph_id` decides whether the batches differ.
inline constexpr const char* kGraphVersionTerm = "graph_version";

// Such as "batch_size is 8 here and 16 on rank 0". Empty if they agree.
std::string describe_differences(const LoaderTerms& ours, const LoaderTerms& theirs,
                                 const std::string& there);

}  // namespace graphfeed
