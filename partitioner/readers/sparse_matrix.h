#pragma once

#include "graphfeed/partitioner/readers/zip_archive.h"

namespace graphfeed {

// A SciPy matrix, as its entries in the order that they are stored.
struct SparseMatrix {
  int64_t height = 0;
  int64_t width = 0;
  Rows rows;  // int64.
  Rows columns;
  Rows values;
};

bool is_sparse_matrix(const ZipArchive& archive);

// Reads CSR, CSC or COO, as scipy.sparse.save_npz writes them.
SparseMatrix read_sparse_matrix(const ZipArchive& archive, Workspace& workspace);

// Reading the result throws on an entry that is stored twice.
Rows to_dense(const SparseMatrix& matrix, Workspace& workspace);

}  // namespace graphfeed
