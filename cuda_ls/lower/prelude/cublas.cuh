// cuBLAS. A result that is only scaled by `beta` does not count as read, since `beta` may be 0.

//: cublasOperation_t CUBLAS_OP_N CUBLAS_OP_T CUBLAS_OP_C
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };

//: cublasPointerMode_t CUBLAS_POINTER_MODE_HOST CUBLAS_POINTER_MODE_DEVICE
enum cublasPointerMode_t { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE };

//: cudaDataType cudaDataType_t cublasDataType_t CUDA_R_32F CUDA_R_64F CUDA_R_16F CUDA_R_8I
//: CUDA_R_32I CUDA_R_16BF
enum cudaDataType { CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_8I, CUDA_R_32I = 10, CUDA_R_16BF = 14 };
typedef cudaDataType cudaDataType_t;
typedef cudaDataType cublasDataType_t;

//: cublasHandle_t cublasContext
// Code that we do not see may change the mode, if it gets the handle.
struct cublasContext { int pointer_mode; };
typedef cublasContext *cublasHandle_t;

//: cublasCreate cublasCreate_v2
cublasStatus_t $(cublasHandle_t *handle) {
    *handle = __ir::ALLOCATE<cublasHandle_t>(sizeof(cublasContext), 0);
    (*handle)->pointer_mode = CUBLAS_POINTER_MODE_HOST;
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSetPointerMode cublasSetPointerMode_v2
cublasStatus_t $(cublasHandle_t handle, int mode) {
    if (handle) handle->pointer_mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSetStream cublasSetMathMode cublasSetAtomicsMode
cublasStatus_t $(...) { return CUBLAS_STATUS_SUCCESS; }

//: __scalar
void __scalar(int position, cublasHandle_t handle, const void *scalar) {
    int mode = handle ? handle->pointer_mode : __ir::UNKNOWN<int>();
    __ir::REQUIRE("pointer_mode", __ir::SIDE<int>(scalar) != 1 - mode, position, mode);
}

//: __scalar_result
template <class T> void __scalar_result(int position, cublasHandle_t handle, T *result) {
    __scalar(position, handle, result);
    __array(position, __writes, result, 1, __on_either);
}

//: __factor
// Of so many rows and columns once it is transposed.
template <class T> void __factor(int position, const T *first, int turn, int rows, int columns, int leading) {
    __matrix(position, __reads, first, turn ? columns : rows, turn ? rows : columns, leading);
}

//: __typed_matrix
void __typed_matrix(int position, int use, const void *first, int type, int turn, int rows, int columns,
                    int leading) {
    size_t size = type == CUDA_R_32F || type == CUDA_R_32I ? 4 : type == CUDA_R_64F ? 8
        : type == CUDA_R_8I ? 1 : type == CUDA_R_16F || type == CUDA_R_16BF ? 2 : 0;
    __ir::OPERAND(first, position, use, __on_device, size, turn ? columns : rows, turn ? rows : columns,
                  leading);
}

//: cublasSgemm cublasDgemm cublasCgemm cublasZgemm cublasHgemm
template <class T>
cublasStatus_t $(cublasHandle_t handle, int turn_a, int turn_b, int m, int n, int k, const T *alpha, const T
                 *a, int lda, const T *b, int ldb, const T *beta, T *c, int ldc) {
    __scalar(6, handle, alpha);
    __scalar(11, handle, beta);
    __factor(7, a, turn_a, m, k, lda);
    __factor(9, b, turn_b, k, n, ldb);
    __matrix(12, __writes, c, m, n, ldc);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSgemmStridedBatched cublasDgemmStridedBatched cublasCgemmStridedBatched cublasZgemmStridedBatched
//: cublasHgemmStridedBatched
// The last product stands for them all.
template <class T>
cublasStatus_t $(cublasHandle_t handle, int turn_a, int turn_b, int m, int n, int k, const T *alpha, const T
                 *a, int lda, long long a_step, const T *b, int ldb, long long b_step, const T *beta, T *c,
                 int ldc, long long c_step, int count) {
    __scalar(6, handle, alpha);
    __scalar(13, handle, beta);
    int last = max(count - 1, 0), rows = count ? m : 0, columns = count ? n : 0;
    __factor(7, a + last * a_step, turn_a, rows, k, lda);
    __factor(10, b + last * b_step, turn_b, k, columns, ldb);
    __matrix(14, __writes, c + last * c_step, rows, columns, ldc);
    __ir::CLOBBER(c);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasGemmEx cublasSgemmEx
cublasStatus_t $(cublasHandle_t handle, int turn_a, int turn_b, int m, int n, int k, const void *alpha, const
                 void *a, int a_type, int lda, const void *b, int b_type, int ldb, const void *beta, void *c,
                 int c_type, int ldc, ...) {
    __scalar(6, handle, alpha);
    __scalar(13, handle, beta);
    __typed_matrix(7, __reads, a, a_type, turn_a, m, k, lda);
    __typed_matrix(10, __reads, b, b_type, turn_b, k, n, ldb);
    __typed_matrix(14, __writes, c, c_type, CUBLAS_OP_N, m, n, ldc);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSgemv cublasDgemv cublasCgemv cublasZgemv
template <class T>
cublasStatus_t $(cublasHandle_t handle, int turn, int m, int n, const T *alpha, const T *a, int lda, const T
                 *x, int x_step, const T *beta, T *y, int y_step) {
    __scalar(4, handle, alpha);
    __scalar(9, handle, beta);
    __matrix(5, __reads, a, m, n, lda);
    __vector(7, __reads, x, turn ? m : n, x_step);
    __vector(10, __writes, y, turn ? n : m, y_step);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSgeam cublasDgeam cublasCgeam cublasZgeam
// Either input may be null, or garbage, where its factor is 0.
template <class T>
cublasStatus_t $(cublasHandle_t handle, int turn_a, int turn_b, int m, int n, const T *alpha, const T *a, int
                 lda, const T *beta, const T *b, int ldb, T *c, int ldc) {
    __scalar(5, handle, alpha);
    __scalar(8, handle, beta);
    __matrix(11, __writes, c, m, n, ldc);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSger cublasDger
template <class T>
cublasStatus_t $(cublasHandle_t handle, int m, int n, const T *alpha, const T *x, int x_step, const T *y, int
                 y_step, T *a, int lda) {
    __scalar(3, handle, alpha);
    __vector(4, __reads, x, m, x_step);
    __vector(6, __reads, y, n, y_step);
    __matrix(8, __updates, a, m, n, lda);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSaxpy cublasDaxpy cublasCaxpy cublasZaxpy
template <class T>
cublasStatus_t $(cublasHandle_t handle, int n, const T *alpha, const T *x, int x_step, T *y, int y_step) {
    __scalar(2, handle, alpha);
    __vector(3, __reads, x, n, x_step);
    __vector(5, __updates, y, n, y_step);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSscal cublasDscal cublasCscal cublasZscal
template <class T>
cublasStatus_t $(cublasHandle_t handle, int n, const T *alpha, T *x, int step) {
    __scalar(2, handle, alpha);
    __vector(3, __updates, x, n, step);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasScopy cublasDcopy cublasCcopy cublasZcopy
template <class T>
cublasStatus_t $(cublasHandle_t handle, int n, const T *x, int x_step, T *y, int y_step) {
    __vector(2, __reads, x, n, x_step);
    __vector(4, __writes, y, n, y_step);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSdot cublasDdot cublasCdotu cublasCdotc cublasZdotu cublasZdotc
template <class T>
cublasStatus_t $(cublasHandle_t handle, int n, const T *x, int x_step, const T *y, int y_step, T *result) {
    __vector(2, __reads, x, n, x_step);
    __vector(4, __reads, y, n, y_step);
    __scalar_result(6, handle, result);
    return CUBLAS_STATUS_SUCCESS;
}

//: cublasSnrm2 cublasDnrm2 cublasSasum cublasDasum cublasIsamax cublasIdamax cublasIsamin cublasIdamin
template <class T, class Result>
cublasStatus_t $(cublasHandle_t handle, int n, const T *x, int step, Result *result) {
    __vector(2, __reads, x, n, step);
    __scalar_result(4, handle, result);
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
