#pragma once

#include <map>
#include <string>

namespace graphfeed {

// All that decides a loader's batches but its rank, as text by the option's name. An option at its
// default is left out, so that a new one does not outdate saved states.
using LoaderTerms = std::map<std::string, std::string>;

// The graph's version, from 2 on. It only names one: `graph_id` says whether the batches differ.
inline constexpr const char* kGraphVersionTerm = "graph_version";

// Such as "batch_size is 8 here and 16 on rank 0". Empty if they agree.
std::string describe_differences(const LoaderTerms& ours, const LoaderTerms& theirs,
                                 const std::string& there);

}  // namespace graphfeed
