// CUB's collectives. Of their storage, only what every algorithm does is followed: each warp writes a part,
// the block meets at a barrier, and the parts are read.

//: cub::Sum cub::Max cub::Min
struct Sum { template <class T> T operator()(T a, T b) const { return a + b; } };
struct Max { template <class T> T operator()(T a, T b) const { return max(a, b); } };
struct Min { template <class T> T operator()(T a, T b) const { return min(a, b); } };

//: cub::KeyValuePair
template <class Key, class Value> struct KeyValuePair { Key key; Value value; };

//: cub::LaneId
unsigned LaneId() { return __lane(); }

//: cub::BlockCollective
template <class T, int Threads> struct BlockCollective {
    struct TempStorage { char parts[(Threads + 31) / 32]; };
    TempStorage *storage;

    // The barrier is told the block that the collective is declared for, or zeros if any will do.
    void meet(bool reads, int x, int y, int z) {
        if (Threads > 32 && storage && __lane() == 0)
            storage->parts[__block_rank() / 32 % sizeof(TempStorage)] = 0;
        if (Threads > 32) __ir::SYNC_BLOCK(x, y, z);
        else __syncwarp(__activemask());
        if (Threads > 32 && storage && reads) {
            char part = storage->parts[min(__block_threads() - 1, Threads - 1u) / 32];
        }
    }
    static T unknown(T value) { return __ir::UNKNOWN<T>(value, __block_rank(), __ir::UNKNOWN<int>()); }
    static T sum(T value) {
        return __ir::is_scalar<T>() ? __ir::GROUP_SUM<T>(value, Threads) : unknown(value);
    }
    template <int Count> static T total(T (&items)[Count]) {
        T all = items[0];
        for (int i = 1; i < Count; i++) all = __ir::is_scalar<T>() ? all + items[i] : unknown(items[i]);
        return all;
    }
};

//: cub::BlockReduce
template <class T, int X, int Algorithm = 0, int Y = 1, int Z = 1>
struct BlockReduce : BlockCollective<T, X * Y * Z> {
    BlockReduce() { this->storage = nullptr; }
    BlockReduce(TempStorage &shared) { this->storage = &shared; }

    T in_first(T result, bool is_full = true) {
        this->meet(__block_rank() == 0, X * is_full, Y * is_full, Z * is_full);
        return __ir::PARTIAL<T>(result, __block_rank() == 0);
    }
    T Sum(T value) { return in_first(this->sum(value)); }
    T Sum(T value, int valid) { return in_first(this->sum(__block_rank() < valid ? value : T()), false); }
    template <int Count> T Sum(T (&items)[Count]) { return Sum(this->total(items)); }
    template <class Op> T Reduce(T value, Op) { return in_first(this->unknown(value)); }
    template <class Op> T Reduce(T value, Op, int valid) { return in_first(this->unknown(value), false); }
    template <int Count, class Op> T Reduce(T (&items)[Count], Op) {
        return in_first(this->unknown(this->total(items)));
    }
};

//: cub::BlockScan
template <class T, int X, int Algorithm = 0, int Y = 1, int Z = 1>
struct BlockScan : BlockCollective<T, X * Y * Z> {
    BlockScan() { this->storage = nullptr; }
    BlockScan(TempStorage &shared) { this->storage = &shared; }

    T before(T value) {
        this->meet(true, X, Y, Z);
        return __ir::is_scalar<T>()
            ? (T)(__ir::GROUP_PREFIX_SUM<T>(value, X * Y * Z) - value) : this->unknown(value);
    }
    void ExclusiveSum(T value, T &result) { result = before(value); }
    void InclusiveSum(T value, T &result) { result = before(value) + value; }
    void ExclusiveSum(T value, T &result, T &all) {
        all = this->sum(value);
        ExclusiveSum(value, result);
    }
    void InclusiveSum(T value, T &result, T &all) {
        all = this->sum(value);
        InclusiveSum(value, result);
    }
    template <int Count> T scan(T (&items)[Count], T (&results)[Count], bool is_inclusive) {
        T own = this->total(items);
        T running = before(own);
        for (int i = 0; i < Count; i++) {
            T next = running + items[i];
            results[i] = is_inclusive ? next : running;
            running = next;
        }
        return this->sum(own);
    }
    template <int Count> void ExclusiveSum(T (&items)[Count], T (&results)[Count]) {
        scan(items, results, false);
    }
    template <int Count> void InclusiveSum(T (&items)[Count], T (&results)[Count]) {
        scan(items, results, true);
    }
    template <int Count> void ExclusiveSum(T (&items)[Count], T (&results)[Count], T &all) {
        all = scan(items, results, false);
    }
    template <int Count> void InclusiveSum(T (&items)[Count], T (&results)[Count], T &all) {
        all = scan(items, results, true);
    }
};

//: cub::BlockLoadAlgorithm cub::BLOCK_LOAD_DIRECT cub::BLOCK_LOAD_STRIPED cub::BLOCK_LOAD_VECTORIZE
//: cub::BLOCK_LOAD_TRANSPOSE cub::BLOCK_LOAD_WARP_TRANSPOSE cub::BlockLoad
enum BlockLoadAlgorithm {
    BLOCK_LOAD_DIRECT, BLOCK_LOAD_STRIPED, BLOCK_LOAD_VECTORIZE, BLOCK_LOAD_TRANSPOSE,
    BLOCK_LOAD_WARP_TRANSPOSE
};
template <class T, int X, int Count, int Algorithm = BLOCK_LOAD_DIRECT, int Y = 1, int Z = 1>
struct BlockLoad {
    struct TempStorage { char unused; };
    BlockLoad(...) {}
    template <class Input> void Load(Input input, T (&items)[Count], int valid = INT_MAX) {
        for (int i = 0; i < Count; i++) {
            int at = Algorithm == BLOCK_LOAD_STRIPED
                ? i * X * Y * Z + __block_rank() : __block_rank() * Count + i;
            if (at < valid) items[i] = input[at];
            else if (Algorithm >= BLOCK_LOAD_TRANSPOSE) items[i] = __ir::UNKNOWN<T>(at);
        }
        if (Algorithm >= BLOCK_LOAD_TRANSPOSE) __ir::order();
    }
    template <class Input> void Load(Input input, T (&items)[Count], int valid, T filler) {
        Load(input, items, valid);
        for (int i = 0; i < Count; i++) {
            int at = Algorithm == BLOCK_LOAD_STRIPED
                ? i * X * Y * Z + __block_rank() : __block_rank() * Count + i;
            if (at >= valid) items[i] = filler;
        }
    }
};

//: cub::BlockStoreAlgorithm cub::BLOCK_STORE_DIRECT cub::BLOCK_STORE_STRIPED cub::BLOCK_STORE_VECTORIZE
//: cub::BLOCK_STORE_TRANSPOSE cub::BLOCK_STORE_WARP_TRANSPOSE cub::BlockStore
enum BlockStoreAlgorithm {
    BLOCK_STORE_DIRECT, BLOCK_STORE_STRIPED, BLOCK_STORE_VECTORIZE, BLOCK_STORE_TRANSPOSE,
    BLOCK_STORE_WARP_TRANSPOSE
};
template <class T, int X, int Count, int Algorithm = BLOCK_STORE_DIRECT, int Y = 1, int Z = 1>
struct BlockStore {
    struct TempStorage { char unused; };
    BlockStore(...) {}
    template <class Output> void Store(Output output, T (&items)[Count], int valid = INT_MAX) {
        if (Algorithm >= BLOCK_STORE_TRANSPOSE) __ir::order();
        for (int i = 0; i < Count; i++) {
            int at = Algorithm == BLOCK_STORE_STRIPED
                ? i * X * Y * Z + __block_rank() : __block_rank() * Count + i;
            if (at < valid) output[at] = items[i];
        }
    }
};

//: cub::WarpReduce
template <class T, int Lanes = 32> struct WarpReduce {
    struct TempStorage { char unused; };
    WarpReduce(TempStorage &shared) {}
    static T in_first(T result) { return __ir::PARTIAL<T>(result, __lane() % Lanes == 0); }
    T Sum(T value) { return in_first(BlockCollective<T, Lanes>::sum(value)); }
    T Sum(T value, int valid) { return Sum(__lane() % Lanes < valid ? value : T()); }
    T Reduce(T value, ...) { return in_first(BlockCollective<T, Lanes>::unknown(value)); }
};

//: cub::WarpScan
template <class T, int Lanes = 32> struct WarpScan {
    struct TempStorage { char unused; };
    WarpScan(TempStorage &shared) {}
    void InclusiveSum(T value, T &result) { result = __ir::GROUP_PREFIX_SUM<T>(value, Lanes); }
    void ExclusiveSum(T value, T &result) { result = __ir::GROUP_PREFIX_SUM<T>(value, Lanes) - value; }
    void InclusiveSum(T value, T &result, T &all) {
        all = __ir::GROUP_SUM<T>(value, Lanes);
        InclusiveSum(value, result);
    }
    void ExclusiveSum(T value, T &result, T &all) {
        all = __ir::GROUP_SUM<T>(value, Lanes);
        ExclusiveSum(value, result);
    }
};

//: cub::__ask_or_run
// With no storage, a device-wide algorithm only says how much it needs.
bool __ask_or_run(void *storage, size_t &bytes) {
    if (storage) __ir::OPERAND(storage, 0, __writes, __on_device, 0, 1, 1, 1);
    else bytes = __ir::UNKNOWN<size_t>();
    return storage != nullptr;
}

//: cub::__device_wide
template <class In, class Out>
cudaError_t __device_wide(void *storage, size_t &bytes, const In *in, long long count, Out *out,
                          long long results) {
    if (__ask_or_run(storage, bytes)) {
        __array(2, __reads, in, count);
        __array(3, __writes, out, results);
    }
    return cudaSuccess;
}

//: cub::DeviceReduce
struct DeviceReduce {
    template <class In, class Out>
    static cudaError_t Sum(void *storage, size_t &bytes, const In *in, Out *out, long long count, ...) {
        return __device_wide(storage, bytes, in, count, out, 1);
    }
    template <class In, class Out>
    static cudaError_t Min(void *storage, size_t &bytes, const In *in, Out *out, long long count, ...) {
        return __device_wide(storage, bytes, in, count, out, 1);
    }
    template <class In, class Out>
    static cudaError_t Max(void *storage, size_t &bytes, const In *in, Out *out, long long count, ...) {
        return __device_wide(storage, bytes, in, count, out, 1);
    }
};

//: cub::DeviceScan
struct DeviceScan {
    template <class In, class Out>
    static cudaError_t InclusiveSum(void *storage, size_t &bytes, const In *in, Out *out, long long count,
                                    ...) {
        return __device_wide(storage, bytes, in, count, out, count);
    }
    // The last input reaches no result.
    template <class In, class Out>
    static cudaError_t ExclusiveSum(void *storage, size_t &bytes, const In *in, Out *out, long long count,
                                    ...) {
        return __device_wide(storage, bytes, in, count - 1, out, count);
    }
};

//: cub::DeviceRadixSort
struct DeviceRadixSort {
    template <class Key>
    static cudaError_t SortKeys(void *storage, size_t &bytes, const Key *in, Key *out, long long count, ...) {
        return __device_wide(storage, bytes, in, count, out, count);
    }
    template <class Key, class T>
    static cudaError_t SortPairs(void *storage, size_t &bytes, const Key *in, Key *out, const T *values,
                                 T *sorted, long long count, ...) {
        if (storage) __array(4, __reads, values, count);
        if (storage) __array(5, __writes, sorted, count);
        return __device_wide(storage, bytes, in, count, out, count);
    }
};
