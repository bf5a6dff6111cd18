import pytest

from tests.support import Case, body, verify


def kernel(statements, before=""):
    return f"{before}\n__global__ void k(float *p, float x, float y, int i, double d) {{ {statements} }}\n"


PROMOTIONS = [
    Case(kernel("*p = x * «0.1» + 0.2;"), says="1/64", fixed="x * 0.1f + 0.2f"),
    Case(kernel("*p = «0.5» * x\n * y + «1.0»;"), fixed="0.5f * x\n * y + 1.0f"),
    Case(kernel("*p = 2 * «M_PI» * x;"), fixed="float(2 * M_PI) * x"),
    Case(kernel("*p = «PI» * x;", "#define PI 3.14"), fixed="float(PI) * x"),
    Case(kernel("*p = «kPi» * x;", "constexpr double kPi = 3.14;"), fixed="float(kPi) * x"),
    Case(kernel("*p = «TENTH(x)»;", "#define TENTH(v) (v * 0.1)"), fixed="(v * 0.1f)"),
    Case(kernel("*p = «std::pow»(x, 2);"), fixed="= powf(x, 2)"),
    Case(kernel("*p = exp(-«0.5» * x);"), fixed="expf(-0.5f * x)"),
    Case(kernel("*p = g(x);", "template <class T> __device__ T g(T v) { return v * «0.1»; }"), fixed="v * T(0.1)"),
    Case(kernel("real r = x; *p = r * «0.1»;", "typedef float real;"), fixed="r * real(0.1)"),
    Case(kernel("*p = x * «0.1»;"), flags="--arch sm_11", says="demoted"),
    Case(kernel("*p = «1.0» / x; p[1] = x / 2.0;"), flags="--arch sm_86 --fast-math 1"),
    kernel("*p = i * «0.5»; i = x + «0.5»; if (x > «0.1») p[1] += «0.5» * y;"),
    kernel("float3 v; S s; *p = v.x * «0.1»; p[1] = s.get() * «0.1»;", "struct S { __device__ float get(); };"),
    kernel("auto [a, b] = make_float2(x, y); *p = «pow»(b, 2);"),
    body("each([] __device__(float x) { return x * «0.1»; });"),
    kernel("\n#if __CUDA_ARCH__ >= 800\n*p = x * «0.1»;\n#else\n*p = x * 0.2;\n#endif\n"),
    kernel("*p = x * 0.5; p[1] = 1.0 - x * y; if (x > 0.5) p[2] = i ? x : 0.1; p[3] = expf(-0.5 * x); p[4] = fmaxf(x, 0.1);"),
    kernel("float c = 0.1; *p = (float)M_PI * x * float(1.0 / 3.0); p[1] = sqrt(x) * pow(x, 2.0f); atomicAdd(p, 0.1);"),
    kernel("*p = d * x * 0.1; p[1] = (double)x * 0.1; d = i * 0.5; i = i * 0.5; p[2] = x * 1e-300; p[3] = x * double(3);"),
    kernel("float r = 10.25, v; v = 3.14 * pow(r, 2); *p = 0.035 * v;"),
    kernel("float s = 0; for (; i; i--) s += x; *p = s * «0.1»; float t = 1; if (i) t = x; p[1] = t * «0.1»;"),
    kernel("float s = 0, t = 0, u = 0; g(s); sincosf(x, &t, p); unseen(u); *p = s * «0.1»;\np[1] = t * «0.1»;\np[2] = u * «0.1»;", "__device__ void g(float &v) { v = threadIdx.x; }"),
    kernel("*p = unseen * 0.1; p[1] = x * 0.1 * unseen(); p[2] = sizeof(x * 0.1);"),
    kernel("*p = (real)-0.1 * x; float2 v; v = v * 0.1;", "typedef float real;"),
    kernel("if (i == 3) *p = 1.0 / i * 0.1; if (i > 3) p[1] = «1.0» / i;"),
    kernel("if (i % 4 == 3) *p = «1.0» / i;\nif (i != 3) return; p[1] = 1.0 / i; p[2] = x * «0.1» / i;"),
    kernel("for (int t = 0; t < 4; t++) p[t] = 0.1 * t; for (int t = 0; t < i; t++) p[t] = «0.1» * t;"),
    kernel("for (int t = 0; t < 100000; t++) p[t] = «0.1» * t;"),
    "template <int N, class T> __global__ void k(float *p) { *p = 1.0 / N; p[1] = 1.0 / sizeof(T); }",
    kernel("constexpr int n = Unseen::size; const int m = UNSEEN; float s = 1.0 / n, t = 1.0 / m; *p = s * t;"),
    kernel("long long sum = i; *p = (float)(sum / 65536.0); p[1] = x * «0.1» * sum;"),
    kernel("*p = x * 1.0 / y; p[1] = x / 1.0 + y; p[2] = i * «1.0» / y;"),
    kernel("*p = x * radians(90);", "__device__ float radians(float v) { return v * 0.017; }"),
    kernel("*p = radians(x) * radians(90);", "__device__ float radians(float v) { return v * «0.017»; }"),
    kernel("*p = at(2);", "__device__ float at(float v) { return v * threadIdx.x * «0.1»; }"),
    kernel("*p = at(2);", "__device__ float table[4]; __device__ float at(int i) { return table[i] * «0.1»; }"),
    kernel("d = g(d);", "template <class T> __device__ T g(T v) { return v * 0.1; }"),
    body("float x = g(n);", "__host__ __device__ float g(float x) { return x * 0.1; }"),
]  # fmt: skip

SQUARE = "__global__ void k(double *«x») { *x *= 2; }"
PROGRAM = """
__global__ void k(double *x, double a);
double seconds;
int main() {
    double h[8], *d;
    size_t bytes = 8 * sizeof(double);
    cudaMalloc((void **)&d, bytes);
    cudaMemcpy(d, h, bytes, cudaMemcpyHostToDevice);
    «k»<<<1, 8>>>(d, 0.5);
    seconds = 1.5;
}
__global__ void k(double *«x», double «a») { double «t» = sqrt(*x) * 0.1; *x = t * a; }
"""
CONVERTED = (
    PROGRAM.replace("double", "float")
    .replace("float seconds", "double seconds")
    .replace("sqrt(*x) * 0.1", "sqrtf(*x) * 0.1f")
    .replace("«", "")
    .replace("»", "")
)
OLD_CARD = "--toolkit 5.0 --gpu sm_11"

UNSUPPORTED = [
    Case(SQUARE, flags="--toolkit 4.2 --gpu sm_13", says="(this toolkit's default)", fixed='arch = "sm_13"'),
    Case(SQUARE, flags=OLD_CARD, says="no flag can help", fixed="k(float *x)"),
    Case(PROGRAM, flags=OLD_CARD, fixed=CONVERTED),
    Case(PROGRAM.replace("seconds = 1.5;", 'scanf("%lf", &h[0]);'), flags=OLD_CARD, fixed=None),
    Case(PROGRAM.replace("8 * sizeof(double)", "64"), flags=OLD_CARD, fixed=None),
    Case("#define R double\ntypedef R real; struct S { real v; }; __global__ void k(S «s», int n) { s.v = 1; }", flags=OLD_CARD, fixed="#define R float"),
    Case("__global__ void k(double2 *«a», cuDoubleComplex «c») { *a = make_double2(1.0, cuCreal(c)); }", flags=OLD_CARD, fixed="make_float2(1.0f, cuCrealf(c))"),
    Case(body("std::vector<double> h(n); double *d; cudaMemcpy(d, h.data(), n * sizeof(double), k); «k»<<<1, 1>>>(d);", "template <class T> __global__ void k(T *x) { T t = *x; }"), flags=OLD_CARD, fixed="vector<float> h(n); float *d;"),
    "__device__ float g(float x) { double «t» = x; return t; }",
    "__device__ double «total»; __global__ void k() { total += 1; }",
    body("double x = g(1);", "__host__ __device__ double g(double x) { return x; } __global__ void k(float *x) {}"),
    "__global__ void k(float *x) {\n#if __CUDA_ARCH__ >= 130\ndouble t = *x;\n#endif\n}",
    Case(SQUARE.replace("«x»", "x"), flags="--arch sm_13"),
    "__global__ void k(float *x) {\n#if __has_include(<x>)\ndouble t = *x;\n#endif\n}",
    "#if __has_include(<x>)\ntypedef double real;\n#endif\n__global__ void k(real *x) {}",
]  # fmt: skip

LITERAL = "__global__ void «k»(double *x) { *x = *x * 2 + *x; }"
STEP = "typedef double real;" + LITERAL.replace("double", "real")
SLOW = [
    Case(STEP, says="1/64", fixed="typedef float real;"),
    Case(LITERAL, flags="--arch sm_70 --gpu sm_75", says="your GPU (sm_75)", fixed="k(float *x)"),
    Case(LITERAL + LITERAL.replace("«k»", "other"), flags="--gpu sm_75"),
    "#define REAL double\n" + LITERAL.replace("double", "REAL"),
    LITERAL.replace("«k»", "k"),
    *(Case(STEP.replace("«k»", "k"), flags=flags) for flags in ("--ignore size-overrun", "--toolkit 13.0")),
    Case(LITERAL, flags="--toolkit 4.2", says="unknown", fixed="arch = ", files={"meson.build": ""}),
    Case(LITERAL.replace("«k»", "k") + "__global__ void k(float *x) {}", flags="--gpu sm_75"),
    Case("template <class T> __global__ void k(T *x) { *x *= *x; } template __global__ void k(double *);", flags="--gpu sm_75"),
    "__global__ void k(float *x, int n) { double sum = 0; for (int i = 0; i < n; i++) sum += x[i]; *x = sum; }",
    "__global__ void k(float *x) { *x = (double)*x * x[1] - x[2]; }",
    "__device__ double g(double x) { return exp(x); } __global__ void «k»(float *x) { *x = g(*x); }",
    "__global__ void k(double *x, double *y) { if (*x > 0) *y = *x; }",
    "__global__ void k(float *x) { *x *= 0.1; auto t = *x * 0.3; *x = t + 1; }",
    *(Case(STEP.replace("«k»", "k"), flags=each) for each in ("--arch sm_80", "--arch sm_80 --arch sm_86", "--arch sm_75 --gpu H100", "--arch sm_10")),
]  # fmt: skip


@pytest.mark.parametrize("case", PROMOTIONS)
def test_double_promotion(tmp_path, case):
    verify(tmp_path, "double-promotion", case, "--arch sm_86")


@pytest.mark.parametrize("case", UNSUPPORTED)
def test_double_unsupported(tmp_path, case):
    verify(tmp_path, "double-unsupported", case, "--arch sm_10")


@pytest.mark.parametrize("case", SLOW)
def test_double_slow(tmp_path, case):
    verify(tmp_path, "double-slow", case, "--arch sm_86")
