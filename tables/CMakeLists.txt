graphfeed_folder_library(tables
  census.cc checked_files.cc checkpoint_folder.cc checkpoint_shards.cc checkpointer.cc
  coordinator.cc export.cc file_roots.cc initial_rows.cc ledger.cc meetings.cc npy_writer.cc
  optimizers.cc placement.cc row_router.cc row_space.cc row_storage.cc
  shard.cc shard_commands.cc table_host.cc table_spec.cc table_store.cc)
target_link_libraries(graphfeed_tables
  PUBLIC graphfeed_partition_book graphfeed_proto
  PRIVATE Boost::headers nlohmann_json::nlohmann_json spdlog::spdlog)
graphfeed_compile_together(graphfeed_tables)

# Fused multiply-adds would make results depend on the processor.
set_source_files_properties(initial_rows.cc optimizers.cc PROPERTIES
  COMPILE_OPTIONS "-ffp-contract=off;-fno-math-errno")

graphfeed_arrow_module(graphfeed-parquet-writer parquet_writer.cc)
