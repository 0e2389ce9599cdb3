# What the readers and their Arrow module share.
add_library(graphfeed_cells STATIC cells.cc column_names.cc string_numbering.cc)
target_link_libraries(graphfeed_cells PUBLIC graphfeed_partitioner PRIVATE Boost::headers)

add_library(graphfeed_readers STATIC
  array_table.cc arrow_readers.cc column_lists.cc column_roles.cc delta_log.cc edge_ends.cc
  edge_tables.cc graph_files.cc
  graph_yaml.cc joined_table.cc load_graph.cc mag240m.cc npy_reader.cc ogb_folder.cc pickle.cc
  row_drops.cc row_filter.cc sparse_matrix.cc table.cc table_options.cc table_share.cc table_use.cc
  torch_file.cc warehouse_layout.cc zip_archive.cc)
target_link_libraries(graphfeed_readers PUBLIC graphfeed_cells
  PRIVATE Boost::headers nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp ZLIB::ZLIB ${ZIP_LIBRARY})
graphfeed_compile_together(graphfeed_readers)
# It stays apart, so that a program can link the module's code in its place.
set_source_files_properties(arrow_readers.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(graphfeed_readers SYSTEM PRIVATE ${ZIP_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})

add_library(graphfeed_arrow_readers OBJECT
  arrow/added_columns.cc arrow/arrow_io.cc arrow/batch_table.cc arrow/cell_texts.cc
  arrow/columns.cc arrow/module.cc arrow/numbers.cc arrow/parquet_table.cc arrow/plain_columns.cc
  arrow/typed_table.cc
  arrow/text/banner.cc arrow/text/block_columns.cc arrow/text/block_reader.cc arrow/text/fields.cc
  arrow/text/records.cc arrow/text/sample_rows.cc arrow/text/table_head.cc
  arrow/text/text_layout.cc arrow/text/text_stream.cc arrow/text/text_table.cc arrow/text/tidying.cc)
target_link_libraries(graphfeed_arrow_readers
  PUBLIC graphfeed_cells Parquet::parquet_shared ICU::uc PRIVATE nlohmann_json::nlohmann_json)
graphfeed_compile_together(graphfeed_arrow_readers)
set_target_properties(graphfeed_arrow_readers PROPERTIES UNITY_BUILD_BATCH_SIZE 7)

graphfeed_arrow_module(graphfeed-readers)
target_link_libraries(graphfeed-readers PRIVATE graphfeed_arrow_readers)
