"""Writes a module's launches as a C++ host function, which the rules and the machine take like any other."""

import re

from cuda_ls.cuda.generated import COMPUTED_ELSEWHERE
from cuda_ls.embedded.arrays import size_in_bytes
from cuda_ls.embedded.mapped import Text, generated, joined, separated
from cuda_ls.embedded.numbers import term_of
from cuda_ls.embedded.values import Address, Array, Given, Launch, Scalar, Term, Value, elements

_NAME = "__launches_from_python"
_FILL = "__filled_by_python"
_KERNEL_NAME = re.compile(r"[\w:]+(?:<[\w\s,:*<>]*>)?")
_OPERATORS = {"+": "+", "-": "-", "*": "*", "//": "/", "%": "%", "<<": "<<", ">>": ">>"}
_KEYWORDS = re.compile(
    "auto|bool|case|char|const|default|delete|do|double|enum|float|int|long|new|operator|private|public"
    "|register|short|signed|sizeof|static|struct|switch|template|this|union|unsigned|void|dim3|[A-Za-z]+Idx"
    r"|(?:block|grid)Dim|.*[^\w].*|",
    re.ASCII,
)
_MAX_DEPTH = 6
_MAX_INT = 2**31 - 1
_DEFAULT_SHARED_LIMIT = 48 * 2**10


def launcher(launches: list[Launch]) -> tuple[Text, dict[int, Launch]]:
    """With each launch by the offset of its kernel's name."""
    writer = _Writer({word for launch in launches for word in re.findall(r"\w+", launch.kernel)})
    blocks = [(launch, writer.launch(launch)) for launch in launches if _KERNEL_NAME.fullmatch(launch.kernel)]
    if not blocks:
        return Text(), {}
    undefined = "".join(f"#undef {name}\n" for name in writer.names.values())
    unseen = f"void {_FILL}(void *);\n"
    parts = [generated(f"\n\n{undefined}{unseen}void {_NAME}({', '.join(writer.parameters)}) {{\n")]
    offsets, size = {}, len(parts[0].text)
    for launch, (before, call) in blocks:
        offsets[size + len(before.text)] = launch
        size += len(before.text) + len(call.text)
        parts += before, call
    return joined([*parts, generated("}\n")]), offsets


class _Writer:
    def __init__(self, kernels: set[str]) -> None:
        self.names: dict[object, str] = {}
        self.parameters: list[str] = []
        """The arrays of unknown size, and the numbers that a caller is free to choose."""
        self._taken = kernels
        self._statements: list[Text] = []

    def launch(self, launch: Launch) -> tuple[Text, Text]:
        """The declarations that it needs, and the launch itself."""
        if elements(launch.block.value) is None and term_of(launch.block.value).type is not int:
            return Text(), generated("\n")  # Not even the number of its axes is known.
        shared = term_of(launch.shared.value)
        if shared.value and shared.value > _DEFAULT_SHARED_LIMIT:  # Python has its own ways to allow that.
            shared = Term()
        sizes = [
            generated(self._extents(launch.grid), launch.grid.place),
            generated(self._extents(launch.block), launch.block.place),
            generated(self._integer(shared), launch.shared.place),
        ]
        arguments = [generated(self._argument(each.value), each.place) for each in launch.arguments]
        before, self._statements = joined([*self._statements, generated("    ")]), []
        parts = [
            generated(launch.kernel, launch.place),
            generated("<<<"),
            separated(sizes, ", "),
            generated(">>>("),
        ]
        return before, joined([*parts, separated(arguments, ", "), generated(");\n")])

    def _name(self, value: object, wanted: str) -> str:
        name = "value" if _KEYWORDS.fullmatch(wanted) else wanted
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self.names[value] = name
        return name

    def _parameter(self, type: str, value: object, wanted: str) -> str:
        self.parameters.append(f"{type} {self._name(value, wanted)}")
        return self.names[value]

    def _variable(self, type: str, value: object, wanted: str, initial: object = COMPUTED_ELSEWHERE) -> str:
        self._statements.append(generated(f"    const {type} {self._name(value, wanted)} = {initial};\n"))
        return self.names[value]

    def _extents(self, given: Given) -> str:
        listed = elements(given.value) or (given,)
        return f"dim3({', '.join(self._integer(term_of(each.value)) for each in listed[:3])})"

    def _integer(self, term: Term, depth: int = 0) -> str:
        """As it was computed, where C++ would compute the same."""
        if term.is_tested:
            return self._variable("int", object(), term.name)
        if term in self.names:
            return self.names[term]
        if term.operation and depth < _MAX_DEPTH and _is_as_in_c(term):
            symbol, left, right = term.operation
            if symbol == "+" and right.value == 0:
                return self._integer(left, depth)
            text = f"{self._integer(left, depth + 1)} {_OPERATORS[symbol]} {self._integer(right, depth + 1)}"
            return f"({text})" if depth else text
        if term.parts is not None:
            return self._parameter("int", term, term.name)
        if term.value is None or not abs(term.value) < 2**63:
            return self._variable("int", term, term.name)
        if not term.name:
            return str(int(term.value))
        type = "int" if abs(term.value) <= _MAX_INT else "long long"
        return self._variable(type, term, term.name, int(term.value))

    def _argument(self, value: Value) -> str:
        if isinstance(value, Array | Address):
            return self._array(value if isinstance(value, Array) else value.array)
        if isinstance(value, Scalar):
            is_integer = value.dtype.kind in ("int", "uint", "bool")
            return self._integer(value.term) if is_integer else self._variable("float", object(), "")
        if isinstance(value, Term) and value.type is float:
            return self._variable("float", object(), value.name)
        return "nullptr" if value is None else self._integer(term_of(value))

    def _array(self, array: Array) -> str:
        """It has no type, since a kernel gets the address whatever the dtype."""
        if array in self.names:
            return self.names[array]
        size = size_in_bytes(array)
        if size is None or size.value is None:
            return self._parameter("void *", array, array.name)
        name = self._name(array, array.name)
        self._statements += [
            generated(f"    void *{name};\n    "),
            generated(f"cudaMalloc(&{name}, {int(size.value)})", array.made_at),
            generated(";\n" if array.blank_in else f";\n    {_FILL}({name});\n"),
        ]
        return name


def _is_as_in_c(term: Term) -> bool:
    assert term.operation
    symbol, left, right = term.operation
    values = [each.value for each in (term, left, right) if each.value is not None]
    return (
        symbol in _OPERATORS
        and all(0 <= value <= _MAX_INT and value == int(value) for value in values)
        and not any(map(_has_fraction, (left, right)))
    )


def _has_fraction(term: Term) -> bool:
    return term.operation is not None and term.operation[0] == "/"
