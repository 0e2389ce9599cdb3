set(reports
  html_page.cc inspect.cc json_report.cc lookup_sections.cc plots.cc sections.cc
  survey_sections.cc warnings.cc)
graphfeed_folder_library(inspector ${reports}
  batch_estimate.cc degrees.cc feature_row.cc folder_access.cc id_listing.cc lookup.cc survey.cc
  trial_batches.cc wording.cc)
target_link_libraries(graphfeed_inspector
  PUBLIC graphfeed_partition_book PRIVATE graphfeed_server nlohmann_json::nlohmann_json)

# These only lay out figures that are already known, so optimising them would only slow the build.
set_source_files_properties(${reports} PROPERTIES COMPILE_OPTIONS -O0)
