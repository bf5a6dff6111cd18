// cuBLAS. An operand counts as used only where it has no gaps, and the result's allocation as written.

//: cublasOperation_t CUBLAS_OP_N CUBLAS_OP_T CUBLAS_OP_C
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };

//: __use_matrix
template <class T> void __use_matrix(const T *matrix, long rows, long columns, long leading) {
    if (leading == rows && rows > 0 && columns > 0) __ir::USE(matrix, (size_t)(rows * columns * sizeof(T)));
}

//: cublasSgemm cublasDgemm cublasHgemm
template <class T>
cublasStatus_t $(cublasHandle_t handle, int turn_a, int turn_b, int m, int n, int k, const T *alpha,
                 const T *a, int lda, const T *b, int ldb, const T *beta, T *c, int ldc) {
    __use_matrix(a, turn_a ? k : m, turn_a ? m : k, lda);
    __use_matrix(b, turn_b ? n : k, turn_b ? k : n, ldb);
    __ir::CLOBBER(c);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSgemv cublasDgemv
template <class T>
cublasStatus_t $(cublasHandle_t handle, int turn, int m, int n, const T *alpha, const T *a, int lda,
                 const T *x, int x_step, const T *beta, T *y, int y_step) {
    __use_matrix(a, m, n, lda);
    __use_matrix(x, 1, turn ? m : n, x_step);
    __ir::CLOBBER(y);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSaxpy cublasDaxpy
template <class T>
cublasStatus_t $(cublasHandle_t handle, int n, const T *alpha, const T *x, int x_step, T *y, int y_step) {
    __use_matrix(x, 1, n, x_step);
    __use_matrix(y, 1, n, y_step);
    __ir::CLOBBER(y);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSdot cublasDdot
template <class T>
cublasStatus_t $(cublasHandle_t handle, int n, const T *x, int x_step, const T *y, int y_step, T *result) {
    __use_matrix(x, 1, n, x_step);
    __use_matrix(y, 1, n, y_step);
    __ir::CLOBBER(result);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSscal cublasDscal
template <class T> cublasStatus_t $(cublasHandle_t handle, int n, const T *alpha, T *x, int step) {
    __use_matrix(x, 1, n, step);
    __ir::CLOBBER(x);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSetMatrix cublasGetMatrix cublasSetMatrixAsync cublasGetMatrixAsync
cublasStatus_t $(size_t rows, size_t columns, size_t size, const void *source, size_t source_leading,
                 void *target, size_t target_leading, ...) {
    if (source_leading == rows && target_leading == rows) __ir::COPY(target, source, rows * columns * size);
    else __ir::COPY_ROWS(target, target_leading * size, source, source_leading * size, rows * size, columns);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSetVector cublasGetVector cublasSetVectorAsync cublasGetVectorAsync
cublasStatus_t $(int n, int size, const void *source, int source_step, void *target, int target_step, ...) {
    return cublasSetMatrix(1, n, size, source, source_step, target, target_step);
}
