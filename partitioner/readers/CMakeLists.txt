# Apart from the partitioner, so that the Python module does not load these libraries.
add_library(graphfeed_readers STATIC
  array_table.cc banner.cc block_parser.cc block_reader.cc cells.cc column_names.cc column_roles.cc
  fields.cc graph_yaml.cc joined_table.cc load_graph.cc npy_reader.cc ogb_folder.cc parquet_table.cc
  records.cc sample_rows.cc
  sparse_matrix.cc string_numbering.cc table.cc table_head.cc table_options.cc table_use.cc
  text_layout.cc text_stream.cc text_table.cc zip_archive.cc)
target_link_libraries(graphfeed_readers PUBLIC graphfeed_partitioner
  PRIVATE Boost::headers yaml-cpp::yaml-cpp ZLIB::ZLIB ${ZIP_LIBRARY})
graphfeed_compile_together(graphfeed_readers)
target_include_directories(graphfeed_readers SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})

graphfeed_parquet_module(graphfeed-parquet parquet_file.cc)
