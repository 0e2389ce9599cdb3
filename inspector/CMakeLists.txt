graphfeed_folder_library(inspector
  batch_estimate.cc degrees.cc feature_row.cc folder_access.cc html_page.cc id_listing.cc inspect.cc
  json_report.cc lookup.cc lookup_sections.cc memory_estimate.cc plots.cc sections.cc survey.cc
  survey_sections.cc trial_batches.cc warnings.cc wording.cc)
target_link_libraries(graphfeed_inspector
  PUBLIC graphfeed_partition_book PRIVATE graphfeed_sampler nlohmann_json::nlohmann_json)
graphfeed_compile_together(graphfeed_inspector)
