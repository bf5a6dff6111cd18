// The C library, and the compilers' built-in functions.

//: malloc
void *malloc(size_t bytes) { return __ir::ALLOCATE<void *>(bytes, __ir::heap()); }

//: alloca valloc
void *$(size_t bytes) { return malloc(bytes); }

//: aligned_alloc memalign
void *$(size_t alignment, size_t bytes) { return malloc(bytes); }

//: posix_memalign
int posix_memalign(void *result, size_t alignment, size_t bytes) {
    *(void **)result = malloc(bytes);
    return 0;
}

//: calloc
void *calloc(size_t count, size_t size) {
    size_t bytes = count * size;
    if (size && bytes / size != count) return nullptr;
    return memset(malloc(bytes), 0, bytes);
}

//: realloc
void *realloc(void *memory, size_t bytes) {
    if (!memory) return malloc(bytes);
    __ir::RESIZE(memory, bytes);
    return memory;
}

//: free
void free(void *memory) { __ir::FREE(memory); }

//: memcpy memmove __builtin_memcpy
void *$(void *target, const void *source, size_t bytes) {
    __ir::COPY(target, source, bytes);
    return target;
}

//: memset __builtin_memset
void *$(void *target, int value, size_t bytes) {
    __ir::FILL(target, (unsigned char)value, bytes);
    return target;
}

//: bzero
void bzero(void *target, size_t bytes) { memset(target, 0, bytes); }

//: fread
size_t fread(void *target, size_t size, size_t count, ...) {
    __ir::FILL(target, __ir::UNKNOWN<unsigned char>(), size * count);
    return count;
}

//: atoi
int atoi(const char *text) { return __ir::PARSE_NUMBER<int>(text); }

//: atol atoll
long $(const char *text) { return __ir::PARSE_NUMBER<long>(text); }

//: atof
double atof(const char *text) { return __ir::PARSE_NUMBER<double>(text); }

//: strtol strtoll
long $(const char *text, char **end, int base) {
    if (end) *end = __ir::UNKNOWN<char *>();
    return __ir::PARSE_NUMBER<long>(text);
}

//: strtoul strtoull
unsigned long $(const char *text, char **end, int base) { return strtol(text, end, base); }

//: strtod strtof
double $(const char *text, char **end) {
    if (end) *end = __ir::UNKNOWN<char *>();
    return atof(text);
}

//: sscanf
template <class T> int sscanf(const char *text, const char *format, T *value) {
    if (std::is_arithmetic_v<T> && sizeof(T) > 1) *value = __ir::PARSE_NUMBER<T>(text);
    else __ir::CLOBBER(value);
    return 1;
}

//: getopt getopt_long getopt_long_only
int $(int count, ...) { return count > 1 ? __ir::UNKNOWN<int>() : -1; }

//: rand
int rand() { return __ir::RANDOM<int>(); }

//: random lrand48 clock clock64
long $() { return __ir::UNKNOWN<long>(); }

//: drand48
double drand48() { return __ir::UNKNOWN<double>(); }

//: exit _exit _Exit quick_exit abort __trap __brkpt __builtin_trap __builtin_unreachable __assert_fail
void $(...) { __ir::EXIT(); }

//: assert
void assert(bool holds) {
    if (!holds) __ir::EXIT();
}

//: __builtin_expect
long __builtin_expect(long value, long expected) { return value; }

//: __builtin_assume __assume
void $(bool holds) {}

//: __builtin_assume_aligned
void *__builtin_assume_aligned(const void *pointer, ...) { return (void *)pointer; }

//: labs llabs
long $(long value) { return abs(value); }

//: isnan isinf isfinite signbit __isnan __isnanf __isinf __isinff __finite __finitef
template <class T> bool $(T value) { return __ir::UNKNOWN<bool>(value); }

//: lround lroundf llround llroundf
long $(double value) { return round(value); }

//: lrint lrintf llrint llrintf
long $(double value) { return rint(value); }

//: sincos sincosf __sincosf sincospi sincospif
template <class T, class U> void $(U angle, T *sine, T *cosine) {
    *sine = __ir::UNKNOWN<T>(angle, 0);
    *cosine = __ir::UNKNOWN<T>(angle, 1);
}

//: modf modff frexp frexpf
template <class T, class U> T $(T value, U *part) {
    *part = __ir::UNKNOWN<U>(value, 0);
    return __ir::UNKNOWN<T>(value, 1);
}

//: RAND_MAX INT32_MAX
constexpr int $ = 2147483647;

//: UINT32_MAX
constexpr unsigned UINT32_MAX = 4294967295u;

//: LONG_MAX LLONG_MAX INT64_MAX
constexpr long $ = 9223372036854775807;

//: SIZE_MAX ULONG_MAX ULLONG_MAX UINT64_MAX
constexpr unsigned long $ = 18446744073709551615ul;

//: CHAR_BIT UCHAR_MAX SHRT_MAX USHRT_MAX
constexpr int CHAR_BIT = 8, UCHAR_MAX = 255, SHRT_MAX = 32767, USHRT_MAX = 65535;

//: NAN
constexpr float NAN = INFINITY * 0.0f;

//: timeval timespec
struct timeval { long tv_sec, tv_usec; };
struct timespec { long tv_sec, tv_nsec; };

//: u_char
typedef unsigned char u_char;

//: u_int
typedef unsigned u_int;

//: off_t
typedef long off_t;
