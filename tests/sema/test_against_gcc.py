"""Generated programs: what `sema` knows must be what g++ says, and it must know most of it."""

import os
import random

from tests.project.helpers import needs
from tests.sema.helpers import type_named, value, values_by_gcc

pytestmark = needs("g++")

SEED = int(os.environ.get("CUDA_LS_TEST_SEED", "1"))
INTEGERS = ["bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "unsigned long", "long long", "unsigned long long"]  # fmt: skip
ARITHMETIC = [*INTEGERS, "float", "double"]


def compare(folder, cases, ours, share):
    pairs = [(case, mine, theirs) for case, mine, theirs in zip(cases, ours, values_by_gcc(folder, cases), strict=True) if theirs is not None]  # fmt: skip
    known = [pair for pair in pairs if pair[1] is not None]
    wrong = [
        f"{text} {asked} is {theirs}, not {mine}" for (text, asked), mine, theirs in known if mine != theirs
    ]
    assert not wrong, "\n".join(wrong).replace(TYPES, "").replace(NAMES, "")
    assert len(pairs) > len(cases) // 3
    assert len(known) >= share * len(pairs), [case for case, mine, _ in pairs if mine is None][:5]


def classes(rng):
    """A few that hold and inherit from each other, and the last one's fields that have an offset."""
    text = ""
    for number in range(count := rng.randint(1, 4)):
        earlier = [f"S{other}" for other in range(number)]
        is_union = number == count - 1 and rng.random() < 0.2
        bases = rng.sample(earlier, min(rng.choice([0, 0, 1, 1, 2]), number)) if not is_union else []
        members, fields = [], []
        for position in range(rng.randrange(5)):
            name = f"m{number}_{position}"
            if rng.random() < 0.2:
                members.append(f"{rng.choice(INTEGERS[1:])} {name} : {rng.randint(1, 8)};")
                continue
            type = rng.choice([*ARITHMETIC, "void *", "long double", *earlier])
            aligned = rng.choice(["alignas(16) ", "__attribute__((aligned(32))) ", *[""] * 12])
            members.append(f"{aligned}{type} {name}{rng.choice(['', '', '[3]', '[2][5]'])};")
            fields.append(name)
        members += rng.choice([[], [], ["static int s; int f() const;"], ["virtual void v();"] * (not is_union), [f"S{number}();"]])  # fmt: skip
        head = f"{'union' if is_union else 'struct'} {rng.choice(['alignas(64) ', *[''] * 8])}S{number}"
        text += f"{head}{' : ' * bool(bases)}{', '.join(bases)} {{ {' '.join(members)} }}; "
    return text, f"S{count - 1}", fields


def test_sizes_alignments_and_offsets(tmp_path):
    rng, cases, ours = random.Random(SEED), [], []
    for _ in range(120):
        text, name, fields = classes(rng)
        for question in (f"sizeof({name})", f"alignof({name})"):
            cases.append((text, question))
            ours.append(value(text, question))
        for field in fields[-2:]:
            cases.append((text, f"offsetof({name}, {field})"))
            ours.append(type_named(text, name).record.offset_of(field))
    compare(tmp_path, cases, ours, 0.7)


NAMES = """typedef short Short; enum E { A = 3, B, C = B * 4 }; enum class Small : unsigned char { X = 200, Y }; const unsigned char narrow = 255 + 4u * 0;
constexpr int table[] = {4, 5, 6}; struct P { int x; long y; }; constexpr P point = {7, -8};
template <class T, T N> struct K { static constexpr T value = N + 1; }; template <int N> constexpr long square = N * N;
template <int N> struct Fib { static const int value = Fib<N - 1>::value + Fib<N - 2>::value; };
template <> struct Fib<1> { static const int value = 1; }; template <> struct Fib<0> { static const int value = 0; };
template <class... T> struct Count { enum { value = sizeof...(T) }; };
template <class T> struct Depth { static const int value = 0; }; template <class T> struct Depth<T *> { static const int value = 1 + Depth<T>::value; };
template <class T> struct Depth<const T *> { static const int value = 10 + Depth<T>::value; };
constexpr int log2(unsigned long n) { int bits = 0; while (n >>= 1) ++bits; return bits; }
template <class T> constexpr T ceil_div(T a, T b = 4) { return (a + b - 1) / b; }
constexpr long sum(unsigned char n) { long total = 0; for (int i = 0; i < n; i++) { if (i % 3 == 0) continue; total += i; if (i > 40) break; } return total; }
""".replace("\n", " ")
OPERANDS = [
    *("0", "1", "7", "31", "3u", "2147483647", "0xFFFFFFFF", "4294967296", "5l", "9ull", "true", "1.5", "0.1f", "'a'", "'\\n'", "';'", "'\\xff'"),
    *("B", "C", "(int)Small::Y", "narrow", "table[1]", "point.y", "K<short, 9>::value", "square<12>", "Fib<15>::value", "sizeof(P)", "sizeof table"),
    *("Count<int, char, P>::value", "Depth<const int **>::value", "std::is_same<const int, int>::value", "std::numeric_limits<short>::max()"),
    "sizeof(std::conditional_t<(B > 3), char, long>)",
]  # fmt: skip
OPERATORS = [*"+-*/%<>&|^", "<<", ">>", "<=", "==", "!=", "&&", "||"]


def expression(rng, depth):
    if depth == 0:
        return rng.choice(OPERANDS)
    a, b, c = (f"({expression(rng, rng.randrange(depth))})" for _ in range(3))
    binary, type = f"{a} {rng.choice(OPERATORS)} {b}", rng.choice(ARITHMETIC)
    return rng.choice([
        *[binary] * 6, f"{binary} {rng.choice(OPERATORS)} {c}", f"{a} * (Short)-{b} - {c}", f"{rng.choice('-+!~')}{a}", f"{a} ? {b} : {c}", f"({type}){a}", f"static_cast<{type}>{a}",
        f"sizeof({binary})", f"log2{a}", f"ceil_div<{type}>{a}", f"sum{a}", f"std::max<{type}>({a}, {b})",
    ])  # fmt: skip


def test_constants(tmp_path):
    rng = random.Random(SEED)
    cases = [(NAMES, expression(rng, 3)) for _ in range(200)]
    compare(tmp_path, cases, [value(*case) for case in cases], 0.97)


TYPES = """struct Base {}; struct Middle : Base {}; struct Derived : Middle {}; struct Wrapper { Wrapper(int); };
struct Number { operator float() const; }; enum E { A }; enum Fixed : short { F }; enum class Scoped { S };
template <class T> struct Box {}; template <class T> T make();
""".replace("\n", " ")
FAMILIES = [
    [*ARITHMETIC, "E", "Fixed", "Scoped", "Wrapper", "Number", "const int &", "int &", "int &&", "const double &"],
    ["Base", "Middle", "Derived", "Base &", "const Base &", "Middle &", "const Derived &", "Derived &&", "Box<int>", "Box<int> &"],
    ["int *", "const int *", "void *", "const void *", "Base *", "Middle *", "const Derived *", "Derived *", "int **", "int *&"],
]  # fmt: skip
PATTERNS = ["T", "T &", "const T &", "T &&", "T *", "const T *", "Box<T>", "const Box<T> &"]


def overloads(rng):
    """Each returns a struct whose size tells which it is."""
    families = [rng.choice(FAMILIES) for _ in range(rng.choice([1, 1, 2]))]
    signatures = dict.fromkeys(
        tuple(rng.choice(PATTERNS if rng.random() < 0.2 else [*family, "bool"]) for family in families)
        for _ in range(rng.randint(2, 6))
    )
    text = TYPES
    for number, parameters in enumerate(signatures, 1):
        template = "template <class T> " * any(parameter in PATTERNS for parameter in parameters)
        text += f"struct R{number} {{ char c[{number}]; }}; {template}R{number} f({', '.join(parameters)}); "
    arguments = [rng.choice([f"make<{rng.choice(family)}>()"] * 12 + ["0", "nullptr"]) for family in families]
    return text, f"sizeof(f({', '.join(arguments)}))"


def test_overloads(tmp_path):
    rng = random.Random(SEED)
    cases = [overloads(rng) for _ in range(400)]
    compare(tmp_path, cases, [value(*case) for case in cases], 0.97)
