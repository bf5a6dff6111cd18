"""The spellings of dtypes in NumPy, CuPy and PyTorch."""

import re

from cuda_ls.embedded.values import Dtype, Imported, Value, string_of

FLOAT32, FLOAT64, INT32, INT64 = Dtype("float", 4), Dtype("float", 8), Dtype("int", 4), Dtype("int", 8)
BOOL = Dtype("bool", 1)
_SIZED = re.compile(r"(u?int|b?float|complex)(8|16|32|64|128)")
_CODED = re.compile(r"[<=|]?([iufc])(1|2|4|8|16)")
_KINDS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}
_SHARED = {"half": Dtype("float", 2), "double": FLOAT64, "short": Dtype("int", 2), "bool": BOOL}
_OF_TORCH = _SHARED | {"float": FLOAT32, "int": INT32, "long": INT64}
_OF_NUMPY = _SHARED | {
    **dict.fromkeys(("float", "float_", "d"), FLOAT64),
    **dict.fromkeys(("single", "f"), FLOAT32),
    **dict.fromkeys(("int", "int_", "intp", "longlong", "q"), INT64),
    **dict.fromkeys(("intc", "i"), INT32),
    **dict.fromkeys(("uintp", "ulonglong", "Q"), Dtype("uint", 8)),
    **dict.fromkeys(("uintc", "I"), Dtype("uint", 4)),
    **dict.fromkeys(("bool_", "?"), BOOL),
    "complex": Dtype("complex", 16),
}


def named(name: str, of_torch: bool = False) -> Dtype | None:
    if sized := _SIZED.fullmatch(name):
        return Dtype(sized[1], int(sized[2]) // 8)
    if coded := _CODED.fullmatch(name):
        return Dtype(_KINDS[coded[1]], int(coded[2]))
    return (_OF_TORCH if of_torch else _OF_NUMPY).get(name)


def dtype_of(value: Value) -> Dtype | None:
    if isinstance(value, Imported):
        library, _, name = value.name.rpartition(".")
        return named(name, library == "torch") if library in ("", "numpy", "cupy", "torch") else None
    return value if isinstance(value, Dtype) else named(string_of(value) or "")
