// Floating-point intrinsics and narrow types. Their data is not computed, so most only have a type.

//: __float_as_int
int __float_as_int(float value) { return __ir::BIT_CAST<int>(value); }

//: __float_as_uint
unsigned __float_as_uint(float value) { return __ir::BIT_CAST<unsigned>(value); }

//: __int_as_float __uint_as_float
float $(unsigned bits) { return __ir::BIT_CAST<float>(bits); }

//: __double_as_longlong
long long __double_as_longlong(double value) { return __ir::BIT_CAST<long long>(value); }

//: __longlong_as_double
double __longlong_as_double(long long bits) { return __ir::BIT_CAST<double>(bits); }

//: __half2float __bfloat162float __int2float_rn __int2float_rz __int2float_rd __int2float_ru __uint2float_rn
//: __uint2float_rz __ll2float_rn __ull2float_rn __double2float_rn __double2float_rz
template <class T> float $(T value) { return (float)value; }

//: __int2double_rn __uint2double_rn __ll2double_rn __ull2double_rn
template <class T> double $(T value) { return (double)value; }

//: __float2half __float2half_rn __float2half_rz __float2half_rd __float2half_ru __double2half __int2half_rn
//: __uint2half_rn __short2half_rn __ushort2half_rn
template <class T> __half $(T value) { return (__half)value; }

//: __float2bfloat16 __float2bfloat16_rn __float2bfloat16_rz __double2bfloat16 __int2bfloat16_rn
template <class T> __nv_bfloat16 $(T value) { return (__nv_bfloat16)value; }

//: __float2int_rz __double2int_rz __half2int_rz
int $(double value) { return value; }

//: __float2int_rn __double2int_rn __half2int_rn
int $(double value) { return rint(value); }

//: __float2int_rd __double2int_rd
int $(double value) { return floor(value); }

//: __float2int_ru __double2int_ru
int $(double value) { return ceil(value); }

//: __float2uint_rn __float2uint_rz __float2uint_rd __float2uint_ru __double2uint_rn __double2uint_rz
//: __double2hiint __double2loint
unsigned $(double value) { return __ir::UNKNOWN<unsigned>(value); }

//: __float2ll_rn __float2ll_rz __double2ll_rn __double2ll_rz
long long $(double value) { return __ir::UNKNOWN<long long>(value); }

//: __half_as_ushort __bfloat16_as_ushort __half_as_short __bfloat16_as_short
template <class T> unsigned short $(T value) { return __ir::UNKNOWN<unsigned short>(value); }

//: __ushort_as_half __short_as_half
__half $(unsigned short bits) { return __ir::UNKNOWN<__half>(bits); }

//: __ushort_as_bfloat16 __short_as_bfloat16
__nv_bfloat16 $(unsigned short bits) { return __ir::UNKNOWN<__nv_bfloat16>(bits); }

//: __dadd_rn __dsub_rn __dmul_rn __ddiv_rn __fma_rn __dsqrt_rn __drcp_rn __hiloint2double norm3d cuCabs
//: __dadd_rd __dadd_ru __dsub_rd __dsub_ru __dmul_rd __dmul_ru __ddiv_rd __ddiv_ru nan
template <class... Operands> double $(Operands... operands) { return __ir::UNKNOWN<double>(operands...); }

//: __fadd_rz __fadd_rd __fadd_ru __fmul_rz __fmul_rd __fmul_ru __fdiv_rz __fmaf_rz __fsqrt_rz __tanhf
//: saturate
//: norm3df rnorm3df cuCabsf __fsub_rd __fsub_ru __fdiv_rd __fdiv_ru nanf
template <class... Operands> float $(Operands... operands) { return __ir::UNKNOWN<float>(operands...); }

//: __hadd __hsub __hmul __hdiv __hfma __hneg __habs __hmax __hmin __hadd_rn __hmul_rn __hfma_relu hexp hexp2
//: hlog hlog2 hsqrt hrsqrt hrcp hsin hcos htanh hfloor hceil hrint __hadd2 __hsub2 __hmul2 __h2div __hfma2
//: __hneg2 __habs2 __hmax2 __hmin2 __hadd2_rn __hmul2_rn __hfma2_relu __heq2 __hne2 __hlt2 __hle2 __hgt2
//: __hge2 h2exp h2exp2 h2log h2sqrt h2rsqrt h2rcp h2sin h2cos h2tanh __lowhigh2highlow __low2half2
//: __high2half2 __lows2half2 __highs2half2 cuCadd cuCsub cuCmul cuCdiv cuCfma cuConj cuCaddf cuCsubf cuCmulf
//: cuCdivf cuCfmaf cuConjf
template <class T, class... Others> T $(T first, Others... others) {
    return __ir::UNKNOWN<T>(first, others...);
}

//: __heq __hne __hlt __hle __hgt __hge __hisnan __hisinf __hbeq2 __hbne2
template <class... Operands> bool $(Operands... operands) { return __ir::UNKNOWN<bool>(operands...); }

//: __low2half __low2bfloat16 cuCreal cuCrealf
template <class Pair> auto $(Pair pair) { return pair.x; }

//: __high2half __high2bfloat16 cuCimag cuCimagf
template <class Pair> auto $(Pair pair) { return pair.y; }

//: __low2float __high2float
template <class Pair> float __low2float(Pair pair) { return pair.x; }
template <class Pair> float __high2float(Pair pair) { return pair.y; }

//: __half22float2 __bfloat1622float2
template <class Pair> float2 $(Pair pair) { return make_float2(pair.x, pair.y); }

//: __float2half2_rn __floats2half2_rn __float22half2_rn __half2half2 __halves2half2
template <class... Operands> __half2 $(Operands... operands) { return __ir::UNKNOWN<__half2>(operands...); }

//: __float2bfloat162_rn __floats2bfloat162_rn __float22bfloat162_rn __bfloat162bfloat162 __halves2bfloat162
//: make_bfloat162
template <class... Operands> __nv_bfloat162 $(Operands... operands) {
    return __ir::UNKNOWN<__nv_bfloat162>(operands...);
}

//: __nv_fp8_e4m3 __nv_fp8_e5m2
struct $ {
    unsigned char __x;
    $() = default;
    $(float value) { __x = __ir::UNKNOWN<unsigned char>(value); }
    operator float() const { return __ir::UNKNOWN<float>(__x); }
};

//: __half_raw __nv_bfloat16_raw
struct $ {
    unsigned short x;
    $() = default;
    template <class T> $(T value) {
        x = std::is_integral_v<T> ? value : __ir::UNKNOWN<unsigned short>(value);
    }
    template <class T> operator T() const { return __ir::UNKNOWN<T>(x); }
};

//: curandState curandState_t curandStateXORWOW curandStateXORWOW_t curandStateMRG32k3a curandStateMRG32k3a_t
typedef __random_state<6> $;

//: curandStatePhilox4_32_10 curandStatePhilox4_32_10_t
typedef __random_state<8> $;

//: __random_state __next_random
// Only the first word is followed. That is enough to tell whose state it is, and whether it was set.
template <int Words> struct __random_state { unsigned long words[Words]; };
template <class T, class State> T __next_random(State *state) {
    unsigned long word = __ir::UNKNOWN<unsigned long>(state->words[0], __block_rank());
    state->words[0] = word;
    return __ir::UNKNOWN<T>(word);
}

//: curand_init
template <class State>
void curand_init(unsigned long seed, unsigned long sequence, unsigned long offset, State *state) {
    __ir::FILL(state, __ir::UNKNOWN<unsigned long>(seed, sequence, offset), sizeof(State) / 8);
}

//: curand curand_poisson
template <class State> unsigned $(State *state, ...) { return __next_random<unsigned>(state); }

//: curand_uniform curand_normal curand_log_normal
template <class State> float $(State *state, ...) { return __next_random<float>(state); }

//: curand_uniform_double curand_normal_double
template <class State> double $(State *state) { return __next_random<double>(state); }

//: curand_uniform4 curand_normal4
template <class State> float4 $(State *state) { return __next_random<float4>(state); }

//: curand_normal2
template <class State> float2 curand_normal2(State *state) { return __next_random<float2>(state); }
