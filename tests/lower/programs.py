"""Random programs on integers that have no undefined behaviour, given that signed arithmetic wraps."""

INTEGERS = ["bool", "char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "unsigned long"]  # fmt: skip
LITERALS = ["0", "1", "2", "3", "7", "-1", "-5", "100", "255", "40000", "3u", "0x80000000", "-70000L", "5000000000", "'a'", "true", "sizeof(Pair)", "Large"]  # fmt: skip
BINARY = ["+", "-", "*", "&", "|", "^", "<", "<=", "==", "!=", ">", "&&", "||"]


class Program:
    """Declares `long long run(int seed)` in a namespace of its own."""

    def __init__(self, rng, number):
        self.rng, self.count = rng, 0
        self.names = ["seed"]
        self.text = f"namespace p{number} {{\n{self.declarations()}\n{self.function()}\n}}\n"

    def type(self):
        return self.rng.choice(INTEGERS)

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def declarations(self):
        t = self.type
        return f"""
        enum Size {{ Small = 3, Large = 300 }};
        struct Base {{ {t()} b; {t()} c = 5; }};
        struct Pair {{
            {t()} x; {t()} y; {t()} row[3]; int low : 5; unsigned high : 9;
            BOTH {t()} sum() const {{ return x + y + row[1]; }}
            BOTH Pair &operator+=(const Pair &other) {{ x += other.y; y += other.x; return *this; }}
        }};
        struct Derived : Base {{
            {t()} d;
            BOTH Derived({t()} first, {t()} second = 9) : d(second) {{ b = first; }}
            BOTH operator {t()}() const {{ return b ^ c ^ d; }}
        }};
        union Word {{ unsigned whole; unsigned char bytes[4]; }};
        template <class T, int N> BOTH T scaled(T value) {{ return value * N; }}
        template <class... T> BOTH auto total(T... values) {{ return (values + ... + 1); }}
        template <class T> BOTH void bump(T &place, {t()} by) {{ place ^= by; }}
        BOTH Pair flipped(Pair pair) {{ Pair other = pair; other.x = pair.y; pair.y = 0; other.y = pair.x; return other; }}
        BOTH {t()} pick({t()} a, const {t()} &b) {{ if (a > 3) return a; return b; }}
        """

    def function(self):
        e = self.simple
        head = f"""
        Pair pair = {{}}, pairs[2] = {{}}; Word word = {{(unsigned){e()}}}; {self.type()} grid[2][3] = {{{{1}}, {{0, 1}}}};
        Derived derived({e()}); unsigned long long sum = 0;
        """
        self.places = ["pair.x", "pair.y", "pair.low", "pair.high", "word.whole", "derived.b", "derived.d"]
        body = self.block(0, 14, in_loop=False)
        return f"BOTH long long run(int seed) {{ {head} {body} return sum; }}"

    def simple(self):
        return f"(seed * {self.rng.choice(LITERALS[:11])})"

    def place(self, depth=2):
        rng = self.rng
        if rng.random() < 0.5:
            return rng.choice(self.names + self.places)
        first, second = (f"(unsigned){self.operand(depth + 1)}" for _ in range(2))
        return rng.choice([f"grid[{first} % 2][{second} % 3]", f"pair.row[{first} % 3]", f"(pairs + {first} % 2)->x", f"word.bytes[{first} & 3]"])  # fmt: skip

    def operand(self, depth):
        rng = self.rng
        if depth > 2 or rng.random() < 0.3:
            return f"({rng.choice([*self.names, *self.names, rng.choice(LITERALS)])})"
        a, b = self.operand(depth + 1), self.operand(depth + 1)
        return "(" + rng.choice([
            *[f"{a} {rng.choice(BINARY)} {b}"] * 5,
            f"{a} {rng.choice('/%')} (({b} & 15) + 1)",
            f"{a} {rng.choice(['<<', '>>'])} ({b} & 15)",
            f"{rng.choice('-~!+')}{a}",
            f"({self.type()}){a}",
            f"{a} ? {b} : {self.operand(depth + 1)}",
            f"scaled<{self.type()}, 3>({a})",
            f"total({a}, {b})",
            f"pick({a}, {b})",
            rng.choice(["pair.sum()", "derived + 0", "flipped(pair).x", f"Derived({a}, {b}).d"]),
            *[self.place(depth)] * 2,
        ]) + ")"  # fmt: skip

    def block(self, depth, length, in_loop):
        outer = list(self.names)
        statements = [self.statement(depth, in_loop) for _ in range(length)]
        statements += [
            f"sum = sum * 31 + {name};" for name in self.names[len(outer) :] + self.places * (not depth)
        ]
        self.names = outer
        return "{\n" + "\n".join(statements) + "\n}"

    def statement(self, depth, in_loop):
        rng, value = self.rng, self.operand(0)
        kind = rng.randrange(14 if depth < 2 else 9)
        if kind < 2:
            name = self.fresh()
            self.names.append(name)
            return f"{self.type()} {name} = {value};"
        if kind < 5:
            return f"{self.place()} {rng.choice(['', '', '+', '-', '*', '^', '|', '&'])}= {value};"
        if kind < 9:
            return self.side_effect(value, in_loop)
        return self.compound(kind, depth + 1, value, in_loop)

    def side_effect(self, value, in_loop):
        rng, name, alias = self.rng, self.rng.choice(self.names), self.fresh()
        return rng.choice([
            f"sum = sum * 7 + {value};",
            f"sum ^= pair.low{rng.choice(['++', '--'])}; sum += {rng.choice(['++', '--'])}word.whole; sum += seed++;",
            f"bump({name}, {value});",
            f"{{ auto &{alias} = {name}; {alias} >>= 1; auto *to = &pair.y; *to += {alias}; }}",
            f"{{ auto {alias} = [&](auto by) {{ {name} += by; return pair.x; }}; auto got = {alias}({value}); sum += got; }}",
            f"{{ auto {alias} = [=]() {{ return {name}; }}; {name} = 1; sum += {alias}(); }}",
            "pairs[1] = flipped(pair); pair += pairs[1];",
            "for (auto &row : grid) for (auto cell : row) sum = sum * 3 + cell;",
            f"if ({value} & 1) {rng.choice(['break', 'continue']) if in_loop else 'sum++'};",
            f"if (({value} & 31) == 9) return sum;",
        ])  # fmt: skip

    def compound(self, kind, depth, value, in_loop):
        rng, counter = self.rng, self.fresh()

        def body(in_loop=in_loop):
            return self.block(depth, rng.randint(1, 3), in_loop)

        if kind == 9:
            return f"if ({value}) {body()} else {body()}"
        if kind == 10:
            return f"for (int {counter} = seed & 1; {counter} < 3; {counter}++) {body(True)}"
        if kind == 11:
            return f"{{ int {counter} = 0; do {body(True)} while (++{counter} < 2); }}"
        if kind == 12:
            return f"switch ({value} & 3) {{ case 0: {body()} default: {body()} break; case 2: case Small: {body()} }}"
        return f"{{ if ({value}) goto {counter}; {body()} {counter}: sum++; }}"
