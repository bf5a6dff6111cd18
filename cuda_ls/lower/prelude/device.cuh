// What device code has built in: barriers, warp intrinsics, atomics, loads and integer intrinsics.

//: __block_threads __block_rank __lane
unsigned __block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
unsigned __block_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
unsigned __lane() { return __block_rank() & 31; }

//: __lanes_of_tile
unsigned __lanes_of_tile(unsigned size) {
    return size >= 32 ? 0xffffffff : ((1u << (size & 31)) - 1) << (__lane() & ~(size - 1));
}

//: __syncthreads
void __syncthreads() { __ir::SYNC_BLOCK(); }

//: __syncthreads_count __syncthreads_and __syncthreads_or
int __syncthreads_count(bool holds) {
    __ir::SYNC_BLOCK();
    return __ir::GROUP_SUM<int>((int)holds, __block_threads());
}
int __syncthreads_and(bool holds) { return __syncthreads_count(!holds) == 0; }
int __syncthreads_or(bool holds) { return __syncthreads_count(holds) != 0; }

//: __syncwarp
void __syncwarp(unsigned mask = 0xffffffff) { __ir::SYNC_WARP(mask); }

//: __threadfence __threadfence_system
void $() { __ir::FENCE(true); }

//: __threadfence_block
void __threadfence_block() { __ir::FENCE(false); }

//: __nanosleep __prof_trigger cudaTriggerProgrammaticLaunchCompletion
//: cudaGraphSetConditional
void $(...) {}

//: __activemask
unsigned __activemask() { return __ir::ACTIVE_MASK<unsigned>(); }

//: __ballot_sync __any_sync __all_sync __ballot __any __all
unsigned __ballot_sync(unsigned mask, bool holds) { return __ir::BALLOT<unsigned>(mask, holds); }
int __any_sync(unsigned mask, bool holds) { return __ballot_sync(mask, holds) != 0; }
int __all_sync(unsigned mask, bool holds) { return __ballot_sync(mask, !holds) == 0; }
unsigned __ballot(bool holds) { return __ballot_sync(__activemask(), holds); }
int __any(bool holds) { return __any_sync(__activemask(), holds); }
int __all(bool holds) { return __all_sync(__activemask(), holds); }

//: __match_any_sync __match_all_sync
template <class T> unsigned __match_any_sync(unsigned mask, T value) {
    return __ir::MATCH<unsigned>(mask, value);
}
template <class T> unsigned __match_all_sync(unsigned mask, T value, int *agree) {
    bool same = __match_any_sync(mask, value) == __ballot_sync(mask, true);
    *agree = same;
    return same ? mask : 0;
}

//: __shfl_sync __shfl_up_sync __shfl_down_sync __shfl_xor_sync
template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
    return __ir::SHUFFLE<T>(mask, value, lane, width);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    return __ir::SHUFFLE_UP<T>(mask, value, distance, width);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    return __ir::SHUFFLE_DOWN<T>(mask, value, distance, width);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    return __ir::SHUFFLE_XOR<T>(mask, value, bits, width);
}

//: __shfl __shfl_up __shfl_down __shfl_xor
template <class T> T $(T value, int other, int width = 32) {
    return $_sync(__activemask(), value, other, width);
}

//: __reduce_add_sync
template <class T> T __reduce_add_sync(unsigned mask, T value) {
    unsigned lanes = __ballot_sync(mask, true);
    return lanes == __activemask() ? __ir::GROUP_SUM<T>(value, 32) : __ir::UNKNOWN<T>(value, lanes);
}

//: __reduce_min_sync __reduce_max_sync __reduce_and_sync __reduce_or_sync __reduce_xor_sync
template <class T> T $(unsigned mask, T value) {
    return __ir::UNKNOWN<T>(__reduce_add_sync(mask, value), __ir::UNKNOWN<int>());
}

//: atomicAdd atomicAdd_block atomicAdd_system
template <class T, class U> T $(T *address, U operand) { return __ir::ATOMIC_ADD<T>(address, (T)operand); }

//: atomicSub atomicSub_block atomicSub_system
template <class T, class U> T $(T *address, U operand) {
    return __ir::ATOMIC_ADD<T>(address, (T)(0u - operand));
}

//: atomicMin atomicMin_block atomicMin_system
template <class T, class U> T $(T *address, U operand) { return __ir::ATOMIC_MIN<T>(address, (T)operand); }

//: atomicMax atomicMax_block atomicMax_system
template <class T, class U> T $(T *address, U operand) { return __ir::ATOMIC_MAX<T>(address, (T)operand); }

//: atomicAnd atomicAnd_block atomicAnd_system
template <class T, class U> T $(T *address, U operand) { return __ir::ATOMIC_AND<T>(address, (T)operand); }

//: atomicOr atomicOr_block atomicOr_system
template <class T, class U> T $(T *address, U operand) { return __ir::ATOMIC_OR<T>(address, (T)operand); }

//: atomicXor atomicXor_block atomicXor_system
template <class T, class U> T $(T *address, U operand) { return __ir::ATOMIC_XOR<T>(address, (T)operand); }

//: atomicInc atomicInc_block atomicInc_system
template <class T, class U> T $(T *address, U limit) { return __ir::ATOMIC_INCREMENT<T>(address, (T)limit); }

//: atomicDec atomicDec_block atomicDec_system
template <class T, class U> T $(T *address, U limit) { return __ir::ATOMIC_DECREMENT<T>(address, (T)limit); }

//: atomicExch atomicExch_block atomicExch_system
template <class T, class U> T $(T *address, U value) { return __ir::ATOMIC_EXCHANGE<T>(address, (T)value); }

//: atomicCAS atomicCAS_block atomicCAS_system
template <class T, class U, class V> T $(T *address, U expected, V value) {
    return __ir::ATOMIC_COMPARE_EXCHANGE<T>(address, (T)value, (T)expected);
}

//: __ldg __ldca __ldcg __ldcs __ldlu
template <class T> T $(const T *address) { return *address; }

//: __ldcv
template <class T> T __ldcv(const T *address) { return *(const volatile T *)address; }

//: __stwb __stcg __stcs __stwt
template <class T, class U> void $(T *address, U value) { *address = value; }

//: __cvta_generic_to_global
size_t $(const void *address) {
    __ir::ESCAPE(address);
    return __ir::UNKNOWN<size_t>(address);
}

//: __isShared __isGlobal __isConstant __isLocal
unsigned $(const void *address) { return __ir::UNKNOWN<unsigned>(address); }

//: __popc __builtin_popcount
int $(unsigned value) { return __ir::MATHS<int>("popc", value); }

//: __popcll __builtin_popcountl __builtin_popcountll
int $(unsigned long value) { return __ir::MATHS<int>("popc", value); }

//: __clz __builtin_clz
int $(unsigned value) { return __ir::MATHS<int>("clz", value); }

//: __clzll __builtin_clzl __builtin_clzll
int $(unsigned long value) { return __ir::MATHS<int>("clz", value); }

//: __ffs __builtin_ffs ffs
int $(unsigned value) { return __ir::MATHS<int>("ffs", value); }

//: __ffsll __builtin_ffsll
int $(unsigned long value) { return __ir::MATHS<int>("ffs", value); }

//: __builtin_ctz __builtin_ctzl __builtin_ctzll
int $(unsigned long value) { return __ffsll(value) - 1; }

//: __brev __brevll
unsigned __brev(unsigned value) { return __ir::MATHS<unsigned>("brev", value); }
unsigned long long __brevll(unsigned long long value) {
    return __ir::MATHS<unsigned long long>("brev", value);
}

//: __mulhi __umulhi __mul64hi __umul64hi
int __mulhi(int a, int b) { return __ir::MATHS<int>("mulhi", a, b); }
unsigned __umulhi(unsigned a, unsigned b) { return __ir::MATHS<unsigned>("mulhi", a, b); }
long long __mul64hi(long long a, long long b) { return __ir::MATHS<long long>("mulhi", a, b); }
unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return __ir::MATHS<unsigned long long>("mulhi", a, b);
}

//: __mul24 __umul24
int __mul24(int a, int b) { return (long)((int)((unsigned)a << 8) >> 8) * ((int)((unsigned)b << 8) >> 8); }
unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }

//: umin umax
unsigned umin(unsigned a, unsigned b) { return min(a, b); }
unsigned umax(unsigned a, unsigned b) { return max(a, b); }

//: __sad __usad
unsigned __sad(int a, int b, unsigned sum) { return sum + (a > b ? (unsigned)a - b : (unsigned)b - a); }
unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a > b ? a - b : b - a); }

//: __funnelshift_l __funnelshift_r
unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
    return ((unsigned long)high << 32 | low) << (by & 31) >> 32;
}
unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
    return ((unsigned long)high << 32 | low) >> (by & 31);
}

//: __byte_perm __fns __vadd2 __vadd4 __vsub2 __vsub4 __vsubss4 __vabsdiffu4 __vsadu4 __vcmpeq4 __vcmpne4
//: __vmaxu4 __vminu4 __vmaxs2 __vmins2
template <class... Operands> unsigned $(Operands... operands) { return __ir::UNKNOWN<unsigned>(operands...); }

//: __dp4a __dp2a_lo __dp2a_hi
template <class T, class U, class V> V $(T a, U b, V sum) { return __ir::UNKNOWN<V>(a, b, sum); }
