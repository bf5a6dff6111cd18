"""The math library: which functions follow their arguments' precision, and the constants of its headers."""

import math

# Each has a float overload, and a float form whose name ends in `f`.
OVERLOADED = frozenset(
    """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc erfcinv erfcx erfinv
    exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot j0 j1 lgamma log log10 log1p log2 logb
    nearbyint nextafter normcdf normcdfinv pow rcbrt remainder rint round rsqrt sin sinh sinpi sqrt tan tanh
    tgamma trunc y0 y1 ldexp scalbn""".split()  # noqa: SIM905
)
MAXIMA = frozenset({"max", "fmax", "fmaxf"})


def _with_variants(names: str) -> frozenset[str]:
    """Each function with its float form and its intrinsic."""
    return frozenset(
        f"{prefix}{name}{suffix}" for name in names.split() for prefix in ("", "__") for suffix in ("", "f")
    )


NEVER_NEGATIVE = _with_variants("abs fabs sqrt rsqrt exp exp2 exp10 hypot norm3d cuCabs")
INFINITE_AT_ZERO = _with_variants("log log2 log10 logb ilogb rsqrt rcbrt") | {
    f"__{name}_r{rounding}" for name in ("frsqrt", "frcp", "drcp") for rounding in "nzud"
}
INTEGER_SECOND_ARGUMENT = frozenset({"ldexp", "scalbn"})
KEEP_INTEGERS = frozenset({"min", "max", "abs"})
FLOAT_INTRINSICS = frozenset(
    """__cosf __exp10f __expf __fdividef __log10f __log2f __logf __powf __saturatef __sinf __tanf fdividef
    __fadd_rn __fsub_rn __fmul_rn __fdiv_rn __fmaf_rn __frcp_rn __frsqrt_rn __fsqrt_rn""".split()  # noqa: SIM905
)
RESULT_TYPES = {
    **dict.fromkeys(("__half2float", "__bfloat162float", "__low2float", "__high2float"), "float"),
    **dict.fromkeys(("__int_as_float", "__uint_as_float", "__int2float_rn", "__uint2float_rn"), "float"),
    **dict.fromkeys(("curand_uniform", "curand_normal", "cuCrealf", "cuCimagf", "cuCabsf"), "float"),
    **dict.fromkeys(("__dadd_rn", "__dsub_rn", "__dmul_rn", "__ddiv_rn", "__fma_rn", "__dsqrt_rn"), "double"),
    **dict.fromkeys(
        ("curand_uniform_double", "curand_normal_double", "cuCreal", "cuCimag", "cuCabs"), "double"
    ),
    **dict.fromkeys(("cuCadd", "cuCsub", "cuCmul", "cuCdiv", "cuCfma", "cuConj"), "cuDoubleComplex"),
    **dict.fromkeys(("atoi", "rand", "__mul24", "__popc", "__clz", "__ffs", "__float2int_rn"), "int"),
    **dict.fromkeys(("__float2half", "__float2half_rn"), "__half"),
    **dict.fromkeys(("atol", "atoll", "strtol", "strtoll", "stol", "stoll"), "long"),
    **dict.fromkeys(("strtoul", "strtoull", "stoul", "stoull"), "unsigned long"),
    "stoi": "int",
    "__umul24": "unsigned int",
    "atof": "double",
}
TAKE_FLOATS = frozenset(
    {"__float2half", "__float2half_rn", "__float2bfloat16", "__float2int_rn", "__float2int_rz"}
)
SAME_AS_SECOND_ARGUMENT = frozenset({"__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"})

DOUBLE_CONSTANTS = {
    "M_PI": math.pi,
    "M_PI_2": math.pi / 2,
    "M_PI_4": math.pi / 4,
    "M_1_PI": 1 / math.pi,
    "M_2_PI": 2 / math.pi,
    "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "M_E": math.e,
    "M_LN2": math.log(2),
    "M_LN10": math.log(10),
    "M_LOG2E": math.log2(math.e),
    "M_LOG10E": math.log10(math.e),
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
    "CUDART_PI": math.pi,
    "DBL_EPSILON": 2.0**-52,
    "DBL_MIN": 2.0**-1022,
    "DBL_MAX": 1.7976931348623157e308,
    "HUGE_VAL": math.inf,
}
FLOAT_CONSTANTS = {
    "FLT_EPSILON": 2.0**-23,
    "FLT_MIN": 2.0**-126,
    "FLT_MAX": 3.4028234663852886e38,
    "INFINITY": math.inf,
    "CUDART_INF_F": math.inf,
    "CUDART_PI_F": 3.1415927410125732,
}
SMALLEST = frozenset({"FLT_MIN", "DBL_MIN"})
INTEGER_CONSTANTS = {
    "INT_MAX": (2**31 - 1, "int"),
    "INT_MIN": (-(2**31), "int"),
    "UINT_MAX": (2**32 - 1, "unsigned int"),
    "warpSize": (32, "int"),
    "EXIT_SUCCESS": (0, "int"),
    "EXIT_FAILURE": (1, "int"),
}

_FLOAT_NAMES = {
    "double": "float",
    "cuDoubleComplex": "cuFloatComplex",
    "make_cuDoubleComplex": "make_cuFloatComplex",
    "cufftDoubleComplex": "cufftComplex",
    "cufftDoubleReal": "cufftReal",
    "curand_uniform_double": "curand_uniform",
    "curand_normal_double": "curand_normal",
    "CUDART_PI": "CUDART_PI_F",
    "HUGE_VAL": "HUGE_VALF",
    "__fma_rn": "__fmaf_rn",
    **{f"DBL_{name}": f"FLT_{name}" for name in ("EPSILON", "MIN", "MAX")},
    **{f"{make}double{n}": f"{make}float{n}" for make in ("", "make_") for n in "1234"},
    **{f"__d{name}_rn": f"__f{name}_rn" for name in ("add", "sub", "mul", "div", "sqrt")},
    **{
        name: f"{name}f" for name in (*OVERLOADED, *(name for name in RESULT_TYPES if name.startswith("cuC")))
    },
}


def float_form(name: str) -> str | None:
    """The single-precision counterpart of a type, a function or a constant."""
    return None if name.startswith("cuC") and name.endswith("f") else _FLOAT_NAMES.get(name)
