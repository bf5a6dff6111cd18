// Cooperative groups.

//: cooperative_groups::thread_group
// A block, or a tile whose size is known only at run time.
struct thread_group {
    unsigned threads;
    bool is_block;
    unsigned size() const { return threads; }
    unsigned num_threads() const { return threads; }
    unsigned thread_rank() const { return __block_rank() % threads; }
    void sync() const {
        if (is_block) __ir::SYNC_BLOCK();
        else __ir::SYNC_WARP(__lanes_of_tile(threads));
    }
};

//: cooperative_groups::thread_block cooperative_groups::this_thread_block
//: cooperative_groups::block_tile_memory
struct thread_block {
    static void sync() { __ir::SYNC_BLOCK(); }
    static unsigned thread_rank() { return __block_rank(); }
    static unsigned size() { return __block_threads(); }
    static unsigned num_threads() { return __block_threads(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
    operator thread_group() const { return {size(), true}; }
};
thread_block this_thread_block(...) { return {}; }
template <unsigned... Sizes> struct block_tile_memory {};

//: cooperative_groups::grid_group cooperative_groups::this_grid
struct grid_group {
    static void sync() {
        __ir::REQUIRE("cooperative_launch", is_valid(), -1);
        __ir::SYNC_GRID();
    }
    static bool is_valid() { return __ir::IS_COOPERATIVE<bool>(); }
    static unsigned long long block_rank() {
        return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long thread_rank() { return block_rank() * __block_threads() + __block_rank(); }
    static unsigned long long size() { return num_blocks() * __block_threads(); }
    static unsigned long long num_threads() { return size(); }
    static dim3 block_index() { return blockIdx; }
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_blocks() { return gridDim; }
};
grid_group this_grid() { return {}; }

//: cooperative_groups::thread_block_tile cooperative_groups::tiled_partition cooperative_groups::this_thread
template <unsigned Size, class Parent = void> struct thread_block_tile {
    unsigned parent_threads;
    thread_block_tile(unsigned threads) { parent_threads = threads; }
    template <class Other> thread_block_tile(const thread_block_tile<Size, Other> &other) {
        parent_threads = other.parent_threads;
    }
    operator thread_group() const { return {Size, false}; }

    static constexpr unsigned size() { return Size; }
    static constexpr unsigned num_threads() { return Size; }
    static unsigned thread_rank() { return __block_rank() % Size; }
    unsigned meta_group_rank() const { return __block_rank() % parent_threads / Size; }
    unsigned meta_group_size() const { return (parent_threads + Size - 1) / Size; }
    static unsigned lanes() { return __lanes_of_tile(Size); }
    static void sync() {
        if (Size > 32) __ir::order();
        else __ir::SYNC_WARP(lanes());
    }

    template <class T> static T shfl(T value, int rank) {
        return Size > 32 ? __ir::UNKNOWN<T>(value, __block_rank()) : __shfl_sync(lanes(), value, rank, Size);
    }
    template <class T> static T shfl_up(T value, unsigned by) {
        return __shfl_up_sync(lanes(), value, by, Size);
    }
    template <class T> static T shfl_down(T value, unsigned by) {
        return __shfl_down_sync(lanes(), value, by, Size);
    }
    template <class T> static T shfl_xor(T value, int bits) {
        return __shfl_xor_sync(lanes(), value, bits, Size);
    }
    static unsigned ballot(bool holds) { return __ballot_sync(lanes(), holds) >> (__lane() & ~(Size - 1)); }
    static int any(bool holds) {
        return Size > 32 ? __ir::GROUP_SUM<int>((int)holds, Size) != 0 : ballot(holds) != 0;
    }
    static int all(bool holds) { return !any(!holds); }
    template <class T> static unsigned match_any(T value) {
        return __match_any_sync(lanes(), value) >> (__lane() & ~(Size - 1));
    }
};
template <unsigned Size, class Parent> thread_block_tile<Size> tiled_partition(const Parent &parent) {
    return thread_block_tile<Size>(parent.size());
}
template <class Parent> thread_group tiled_partition(const Parent &parent, unsigned size) {
    return {size, false};
}
thread_block_tile<1> this_thread() { return thread_block_tile<1>(1); }

//: cooperative_groups::coalesced_group cooperative_groups::coalesced_threads
//: cooperative_groups::labeled_partition cooperative_groups::binary_partition
struct coalesced_group {
    unsigned members;
    unsigned lanes() const { return members; }
    unsigned size() const { return __popc(members); }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const { return __popc(members & ((1u << __lane()) - 1)); }
    unsigned meta_group_rank() const { return 0; }
    unsigned meta_group_size() const { return 1; }
    void sync() const { __ir::SYNC_WARP(members); }
    int lane_of(unsigned rank) const {
        unsigned rest = members;
        for (unsigned passed = 0; passed < rank && passed < 32; passed++) rest &= rest - 1;
        return rest ? __ffs(rest) - 1 : __lane();
    }
    template <class T> T shfl(T value, unsigned rank) const {
        return __shfl_sync(members, value, lane_of(rank));
    }
    template <class T> T shfl_up(T value, unsigned by) const { return shfl(value, thread_rank() - by); }
    template <class T> T shfl_down(T value, unsigned by) const { return shfl(value, thread_rank() + by); }
    int any(bool holds) const { return __any_sync(members, holds); }
    int all(bool holds) const { return __all_sync(members, holds); }
    unsigned ballot(bool holds) const {
        return __ir::UNKNOWN<unsigned>(__ballot_sync(members, holds), members);
    }
};
coalesced_group coalesced_threads() { return {__activemask()}; }
template <class Parent, class T> coalesced_group labeled_partition(const Parent &parent, T label) {
    return {__match_any_sync(parent.lanes(), label)};
}
template <class Parent> coalesced_group binary_partition(const Parent &parent, bool holds) {
    return labeled_partition(parent, (int)holds);
}

//: cooperative_groups::sync cooperative_groups::synchronize
template <class Group> void $(const Group &group) { group.sync(); }

//: cooperative_groups::plus cooperative_groups::less cooperative_groups::greater cooperative_groups::bit_and
//: cooperative_groups::bit_or cooperative_groups::bit_xor
template <class T> struct plus { T operator()(T a, T b) const { return a + b; } };
template <class T> struct less { T operator()(T a, T b) const { return min(a, b); } };
template <class T> struct greater { T operator()(T a, T b) const { return max(a, b); } };
template <class T> struct bit_and { T operator()(T a, T b) const { return a & b; } };
template <class T> struct bit_or { T operator()(T a, T b) const { return a | b; } };
template <class T> struct bit_xor { T operator()(T a, T b) const { return a ^ b; } };

//: cooperative_groups::reduce
template <unsigned Size, class Parent, class T, class Operation>
T reduce(const thread_block_tile<Size, Parent> &tile, T value, Operation operation) {
    if (Size > 32) return tile.sync(), __ir::UNKNOWN<T>(value, __block_rank());
    for (int bits = Size / 2; bits > 0; bits /= 2) value = operation(value, tile.shfl_xor(value, bits));
    return value;
}
template <unsigned Size, class Parent, class T, class U>
U reduce(const thread_block_tile<Size, Parent> &tile, T value, plus<U> operation) {
    tile.sync();
    return __ir::GROUP_SUM<U>((U)value, Size);
}
template <class T, class Operation> T reduce(const coalesced_group &group, T value, Operation operation) {
    return __ir::UNKNOWN<T>(value, __block_rank());
}

//: cooperative_groups::inclusive_scan cooperative_groups::exclusive_scan
template <class Group, class T, class Operation>
T inclusive_scan(const Group &group, T value, Operation operation) {
    for (unsigned by = 1; by < group.size(); by *= 2) {
        T earlier = group.size() > 32 ? __ir::UNKNOWN<T>(value, __block_rank()) : group.shfl_up(value, by);
        if (group.thread_rank() >= by) value = operation(earlier, value);
    }
    return value;
}
template <class Group, class T> T inclusive_scan(const Group &group, T value) {
    return inclusive_scan(group, value, plus<T>());
}
template <class Group, class T> T exclusive_scan(const Group &group, T value) {
    return inclusive_scan(group, value) - value;
}
template <class Group, class T, class Operation>
T exclusive_scan(const Group &group, T value, Operation operation) {
    return std::is_same_v<Operation, plus<T>>
        ? exclusive_scan(group, value) : __ir::UNKNOWN<T>(value, __block_rank());
}
