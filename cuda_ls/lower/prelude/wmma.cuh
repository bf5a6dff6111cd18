// Warp matrix operations. Which lane holds which element is not specified, so ours is made up, the elements
// are unknown, and the warp is ordered on both sides of each access.

//: nvcuda::wmma::matrix_a nvcuda::wmma::matrix_b nvcuda::wmma::accumulator nvcuda::wmma::row_major
//: nvcuda::wmma::col_major nvcuda::wmma::layout_t nvcuda::wmma::mem_row_major nvcuda::wmma::mem_col_major
//: nvcuda::wmma::fragment nvcuda::wmma::fill_fragment nvcuda::wmma::load_matrix_sync
//: nvcuda::wmma::store_matrix_sync nvcuda::wmma::mma_sync nvcuda::wmma::__whole_warp
//: nvcuda::wmma::__check_tile
struct matrix_a {};
struct matrix_b {};
struct accumulator {};
struct row_major {};
struct col_major {};
enum layout_t { mem_row_major, mem_col_major };

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    static constexpr bool is_accumulator = std::is_same_v<Use, accumulator>;
    static constexpr int rows = std::is_same_v<Use, matrix_b> ? K : M;
    static constexpr int columns = std::is_same_v<Use, matrix_a> ? K : N;
    static constexpr int num_elements = std::is_same_v<T, __half> && !is_accumulator
        ? 16 : rows * columns / 32;
    static constexpr layout_t layout = std::is_same_v<Layout, col_major> ? mem_col_major : mem_row_major;
    typedef T element_type;
    T x[num_elements];

    static unsigned place(int round, unsigned stride, layout_t order) {
        unsigned element = round * 32 + __lane();
        unsigned length = order == mem_row_major ? columns : rows;
        return element / length * stride + element % length;
    }
    void forget() { __ir::FILL(x, __ir::UNKNOWN<T>(__lane(), __ir::UNKNOWN<int>()), (size_t)num_elements); }
};

template <class Fragment, class T> void fill_fragment(Fragment &tile, T value) {
    __ir::FILL(tile.x, (typename Fragment::element_type)value, (size_t)Fragment::num_elements);
}

void __whole_warp() {
    __ir::REQUIRE("whole_warp", __activemask() == 0xffffffff, -1, __popc(__activemask()));
}

template <class T> void __check_tile(const T *matrix, unsigned stride) {
    __whole_warp();
    if (sizeof(T) <= 4) __ir::REQUIRE("tile_stride", stride * sizeof(T) % 16 == 0, 2, stride, 16 / sizeof(T));
}

template <class Fragment, class T>
void load_matrix_sync(Fragment &tile, const T *matrix, unsigned stride, layout_t order = Fragment::layout) {
    __check_tile(matrix, stride);
    __syncwarp();
    for (int round = 0; round < Fragment::rows * Fragment::columns / 32; round++) {
        T element = matrix[Fragment::place(round, stride, order)];
    }
    tile.forget();
    __syncwarp();
}

template <class Fragment, class T>
void store_matrix_sync(T *matrix, const Fragment &tile, unsigned stride, layout_t order) {
    __check_tile(matrix, stride);
    __syncwarp();
    for (int round = 0; round < Fragment::num_elements; round++) {
        matrix[Fragment::place(round, stride, order)] = __ir::UNKNOWN<T>(tile.x[round], __block_rank());
    }
    __syncwarp();
}

// The update of one element stands for the sum: if nothing filled `addend`, the result is garbage.
template <class Fragment, class A, class B, class C>
void mma_sync(Fragment &result, const A &a, const B &b, C &addend, ...) {
    __whole_warp();
    typename C::element_type first = addend.x[0] += __ir::UNKNOWN<typename C::element_type>(__lane());
    result.forget();
    result.x[0] = __ir::UNKNOWN<typename Fragment::element_type>(first, __ir::UNKNOWN<int>());
}

//: nvcuda::wmma::precision::tf32
typedef float tf32;

//: nvcuda::wmma::__float_to_tf32
float __float_to_tf32(float value) { return value; }
