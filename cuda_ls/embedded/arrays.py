"""What NumPy, CuPy, PyCUDA and PyTorch make: each array's dtype, shape and memory."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from cuda_ls.embedded import dtypes
from cuda_ls.embedded.calls import Call
from cuda_ls.embedded.dtypes import BOOL, FLOAT32, FLOAT64, INT64, dtype_of
from cuda_ls.embedded.numbers import computed, product, rounded, term_of
from cuda_ls.embedded.parsing import as_statements
from cuda_ls.embedded.values import (
    Address,
    Array,
    Dtype,
    Given,
    Imported,
    Retyping,
    Scalar,
    Term,
    Value,
    constant,
    elements,
    string_of,
)

Shape = tuple[Term, ...] | None

DESCRIPTIONS = ("shape", "size", "dtype", "nbytes", "itemsize", "ndim", "numel")
"""Asking for these leaves an array's contents alone."""
_FILLED = ("zeros", "ones", "empty")
_LIKE = ("zeros_like", "ones_like", "empty_like", "full_like", "rand_like", "randn_like")
_CONVERTING = ("array", "asarray", "ascontiguousarray", "tensor", "as_tensor", "from_numpy", "to_gpu")
_SIZE_POSITIONS = {"random": 0, "random_sample": 0, "standard_normal": 0, "uniform": 2, "normal": 2}
_SAME_ARRAY = ("copy", "clone", "contiguous", "detach")
_TORCH_CASTS = ("float", "double", "half", "bfloat16", "int", "long", "bool")


def created(name: str, call: Call) -> Value:
    """None if it is no function that we know."""
    library, _, rest = name.partition(".")
    function = name.rpartition(".")[2]
    if library == "pycuda" and rest == f"driver.{function}":
        return _of_driver(function, call)
    if library not in ("numpy", "cupy", "torch", "pycuda"):
        return None
    if library != "torch" and (dtype := dtype_of(Imported(name))):
        return _scalar(dtype, call)
    if rest == "dtype":
        return dtype_of(call.value(0))
    if rest.startswith("random.") and library != "torch":
        return _random(library, function, call)
    return _made(library, function, call) if rest in (function, f"gpuarray.{function}") else None


def _scalar(dtype: Dtype, call: Call) -> Value:
    """`np.float32(array)` is an array, so what it is given must be known for a number."""
    given = call.value(0)
    retyping = _respelling(call, Given(None, call.function), "numpy")
    if isinstance(given, Array):
        return Array(dtype, given.shape, True, call.place, retyping)
    if not isinstance(given, Term | Scalar):
        return None
    term = term_of(given)
    if dtype.kind in ("int", "uint") and term.type is float:
        term = rounded(term, is_up=False)
    return Scalar(dtype, term, retyping)


def _made(library: str, function: str, call: Call) -> Array | None:
    is_tensor, first = library == "torch", call.value(0, "shape")
    real = FLOAT32 if is_tensor else FLOAT64
    if function in _FILLED or (is_tensor and function in ("rand", "randn")):
        shape = _shape(call.values if is_tensor else [first])
        return _array(library, call, None if is_tensor else 1, real, shape, is_blank=function == "empty")
    if function == "full":
        return _array(library, call, 2, _of_numbers([call.value(1, "fill_value")], real), _shape([first]))
    if function == "arange":
        dtype = _of_numbers(call.values[:3], real) if set(call.keywords) <= {"dtype", "device"} else None
        count = term_of(first) if len(call.arguments) == 1 and dtype is not real else None
        return _array(library, call, 3, dtype, (count,) if count and "step" not in call.keywords else None)
    if function == "linspace":
        dtype = real if _of_numbers(call.values[:2], real) else None
        return _array(library, call, None, dtype, _shape([call.value(2, "num")]) if dtype else None)
    return _derived(library, function, call) if function in (*_LIKE, *_CONVERTING) else None


def _derived(library: str, function: str, call: Call) -> Array:
    """From another array, or from a list."""
    is_tensor, model = library == "torch", call.value(0)
    position = None if is_tensor or function == "to_gpu" else 1 + (function == "full_like")
    if not isinstance(model, Array):
        listed = [each.value for each in elements(model) or ()]
        dtype = _of_numbers(listed, FLOAT32 if is_tensor else FLOAT64)
        array = _array(library, call, position, dtype, (constant(len(listed)),) if dtype else None)
    else:
        shape = None if "shape" in call.keywords else model.shape
        array = _array(library, call, position, model.dtype, shape, is_blank=function == "empty_like")
        if call.given(position, "dtype") is None:
            array.has_default_dtype = model.has_default_dtype
            if model.retyping or function in ("to_gpu", "from_numpy"):
                array.retyping = model.retyping
    if is_tensor and "device" not in call.keywords and elements(model) is None:
        array.is_on_host = model.is_on_host if isinstance(model, Array) else None
    if library == "numpy" and function.startswith("as") and not isinstance(model, Array | tuple):
        array.is_on_host = None  # It may be a view of managed memory.
    return array


def _random(library: str, function: str, call: Call) -> Array | None:
    if function in ("rand", "randn"):
        shape = _shape(call.values) if call.is_complete else None
        is_array = bool(call.arguments)
    elif function in _SIZE_POSITIONS or function == "randint":
        size = call.value(_SIZE_POSITIONS.get(function, 2), "size")
        shape, is_array = _shape([size]), size is not None
    else:
        return None
    if not is_array:
        return None
    array = _array(
        library,
        call,
        3 if function == "randint" else None,
        INT64 if function == "randint" else FLOAT64,
        shape,
    )
    if library == "numpy" and array.has_default_dtype:  # These take no dtype.
        array.retyping = Retyping((call.place[1], call.place[1]), f".astype({_qualified(call, library)})")
    return array


def _array(
    library: str,
    call: Call,
    position: int | None,
    default: Dtype | None,
    shape: Shape,
    is_blank: bool = False,
) -> Array:
    """`position` is that of the argument `dtype`."""
    is_tensor = library == "torch"
    array = Array(default, shape, library == "numpy", call.place, is_tensor=is_tensor)
    array.blank_in = call.around.region if is_blank else None
    has_other_defaults = is_tensor and "set_default_" in call.around.host
    if is_tensor:
        is_placed = has_other_defaults or "torch.device" in call.around.host or "pin_memory" in call.keywords
        device = call.given(None, "device")
        array.is_on_host = _is_host(device.value) if device else None if is_placed else True
    if (stated := call.given(position, "dtype")) and stated.value is not None:
        array.dtype, array.retyping = dtype_of(stated.value), _respelling(call, stated, library)
    elif has_other_defaults:
        array.dtype = None
    elif stated is None:
        start, end = call.place
        inside = as_statements(call.around.host[start:end])[0][:-1].rstrip()
        keyword = f"dtype={_qualified(call, library)}"
        array.retyping = Retyping((start + len(inside),) * 2, f"{',' * (inside[-1] != ',')} {keyword}")
        array.has_default_dtype = True
    return array


def _is_host(device: Value) -> bool | None:
    name = string_of(device)
    return None if name is None else name == "cpu"


def _qualified(call: Call, library: str) -> str:
    alias = call.around.alias_of("numpy" if library == "pycuda" else library)
    return f"{alias}.{{}}" if alias else "torch.{}" if library == "torch" else '"{}"'


def _respelling(call: Call, stated: Given, library: str) -> Retyping | None:
    """A dtype that a variable or another array supplies is not changed here."""
    start, end = stated.place
    module, _, name = call.around.host[start:end].rpartition(".")
    if module.isidentifier() and dtypes.named(name, library == "torch"):
        return Retyping(stated.place, f"{module}.{{}}")
    is_plain = string_of(stated.value) or stated.value == Imported(name)
    return Retyping(stated.place, _qualified(call, library)) if is_plain and not module else None


def _shape(values: list[Value]) -> Shape:
    """From a tuple, or from each extent by itself. One value of unknown type may be either."""
    if len(values) == 1 and (listed := elements(values[0])) is not None:
        return tuple(term_of(each.value) for each in listed)
    terms = tuple(map(term_of, values))
    is_number = len(terms) > 1 or any(term.type or term.operation for term in terms)
    return terms if is_number else None


def _of_numbers(values: Iterable[Value], real: Dtype) -> Dtype | None:
    types = {value.type if isinstance(value, Term) else None for value in values}
    if not types or None in types:
        return None
    return real if float in types else INT64 if int in types else BOOL


def _of_driver(function: str, call: Call) -> Value:
    """PyCUDA's bare memory takes the dtype of what is copied into it."""
    first, second = call.value(0), call.value(1)
    if function == "mem_alloc":
        return Array(None, None, False, call.place, allocated=term_of(first), blank_in=call.around.region)
    if function in ("In", "Out", "InOut", "to_device", "mem_alloc_like"):
        model = first if isinstance(first, Array) else Array(None, None, None, call.place)
        return replace(model, is_on_host=False, blank_in=None)
    if function.startswith("memcpy_htod") and isinstance(first, Array) and isinstance(second, Array):
        first.dtype, first.made_at, first.retyping = second.dtype, second.made_at, second.retyping
        first.has_default_dtype = second.has_default_dtype
    return None


def size_in_bytes(array: Array) -> Term | None:
    if array.allocated or array.shape is None or array.dtype is None:
        return array.allocated
    return computed("*", product(array.shape), constant(array.dtype.size))


def attribute(array: Array, name: str) -> Value:
    """None for a method, and for what is unknown."""
    shape, dtype = array.shape, array.dtype
    known: dict[str, Callable[[], Value]] = {
        "shape": lambda: None if shape is None else tuple(map(Given, shape)),
        "size": lambda: None if array.is_tensor else _count(array),
        "nbytes": lambda: size_in_bytes(array) or Term(int),
        "itemsize": lambda: constant(dtype.size) if dtype else Term(int),
        "dtype": lambda: dtype,
        "gpudata": lambda: array,
        "ptr": lambda: Address(array),
        "data": lambda: array if array.is_on_host is False else None,
    }
    return known[name]() if name in known else None


def _count(array: Array) -> Term:
    count = Term() if array.shape is None else product(array.shape)
    return count if count.type else Term(int, operation=("+", count, constant(0)))


def method(array: Array, name: str, call: Call) -> Value:
    same = replace(array, blank_in=None, name="")
    if name in ("astype", "type"):
        stated = call.given(0, "dtype") or Given(Term())
        retyping = _respelling(call, stated, "numpy")
        return replace(same, dtype=dtype_of(stated.value), retyping=retyping, has_default_dtype=False)
    if name in ("reshape", "ravel", "flatten"):
        shape = _shape(call.values) if name == "reshape" else None
        is_whole = shape and all(extent.value is not None and extent.value > 0 for extent in shape)
        count = None if array.shape is None else product(array.shape)
        return replace(same, shape=shape if is_whole else None, allocated=count and size_in_bytes(array))
    if name in _SAME_ARRAY:
        return same
    return _of_tensor(same, name, call) if array.is_tensor else None


def _of_tensor(tensor: Array, name: str, call: Call) -> Value:
    if name in ("cuda", "cpu"):
        return replace(tensor, is_on_host=name == "cpu")
    if name in _TORCH_CASTS:
        dtype = dtypes.named(name, of_torch=True)
        return replace(tensor, dtype=dtype, retyping=None, has_default_dtype=False, made_at=call.place)
    if name == "to" and (is_on_host := _is_host(call.value(0, "device"))) is not None:
        return replace(tensor, is_on_host=is_on_host) if call.given(1, "dtype") is None else None
    return {"data_ptr": Address(tensor), "numel": _count(tensor)}.get(name)


def combined(left: Value, right: Value) -> Value:
    """Arithmetic keeps a floating dtype against Python's numbers, and against its like."""
    array, other = (left, right) if isinstance(left, Array) else (right, left)
    if not isinstance(array, Array) or not array.dtype or array.dtype.kind != "float":
        return None
    if isinstance(other, Term) and other.type:
        return replace(array, blank_in=None, name="")
    if isinstance(other, Array) and other.dtype == array.dtype:
        return replace(array, shape=None, allocated=None, retyping=None, blank_in=None, name="")
    return None
