"""The libraries that compile a string and launch its kernels, with what each adds to the source."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from cuda_ls.embedded.calls import Call
from cuda_ls.embedded.mapped import Text, generated, joined, separated
from cuda_ls.embedded.values import (
    Address,
    Array,
    Given,
    Kernel,
    Launch,
    Library,
    Module,
    Term,
    Value,
    constant,
    elements,
    string_of,
)

_TORCH_HEADERS = "#include <torch/types.h>\n#include <cuda.h>\n#include <cuda_runtime.h>\n"
_TORCH_OPTIONS = (
    *("-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__"),
    *("-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "--expt-relaxed-constexpr"),
)
_CORE_OPTIONS = {
    "arch": "-arch=",
    "define_macro": "-D",
    "include_path": "-I",
    "pre_include": "--pre-include=",
}
_CORE_SWITCHES = {"use_fast_math": "--use_fast_math", "device_as_default_execution_space": "-default-device"}
_MAX_LAUNCHES = 64
_ONE, _NOTHING = Given(constant(1)), Given(constant(0))


class _Options(NamedTuple):
    """None for one that is unknown."""

    words: tuple[str | None, ...]


class _Configuration(NamedTuple):
    grid: Given
    block: Given
    shared: Given


def _words(value: Value, flag: str = "") -> Iterator[str | None]:
    if isinstance(value, _Options):
        yield from value.words
    elif (listed := elements(value)) is not None:
        for each in listed:
            yield from _words(each.value, flag)
    elif value is not None:
        text = string_of(value)
        yield None if text is None else flag + text


def _module(
    call: Call, source: Value, library: Library, *words: str | None, nvrtc: bool = True
) -> Module | None:
    if not isinstance(source, Text):
        return None
    return call.around.compiled(Module(source, library, tuple(filter(None, words)), None in words, nvrtc))


def _kernel(module: Module | None, name: Value) -> Kernel | None:
    text = string_of(name)
    return Kernel(module, text) if module and text else None


def _cupy(call: Call, options: Value) -> Module | None:
    is_nvcc = string_of(call.value(None, "backend")) == "nvcc"
    return _module(call, call.value(0, "code"), Library.CUPY, *_words(options), nvrtc=not is_nvcc)


def _source_module(call: Call) -> Value:
    words = [
        *_words(call.value(2, "options")),
        *_words(call.value(5, "arch"), "-arch="),
        *_words(call.value(8, "include_dirs"), "-I"),
    ]
    return _module(call, call.value(0, "source"), Library.PYCUDA, *words, nvrtc=False)


def _load_inline(call: Call) -> Value:
    given = call.value(2, "cuda_sources")
    sources = [each.value for each in elements(given) or [Given(given)]]
    texts = [source for source in sources if isinstance(source, Text)]
    if len(texts) == len(sources):
        is_bare = isinstance(bare := call.value(None, "no_implicit_headers"), Term) and bare.value
        words = [
            *_words(call.value(None, "extra_cuda_cflags")),
            *_words(call.value(None, "extra_include_paths"), "-I"),
        ]
        source = joined([generated("" if is_bare else _TORCH_HEADERS), separated(texts, "\n")])
        _module(call, source, Library.TORCH, *_TORCH_OPTIONS, *words, nvrtc=False)
    return None


def _compile_kernel(call: Call) -> Value:
    words = [*_words(call.value(None, "nvcc_options")), *_words(call.value(None, "cuda_include_dirs"), "-I")]
    module = _module(call, call.value(0, "kernel_source"), Library.TORCH, *words)
    return _kernel(module, call.value(1, "kernel_name"))


def _nvrtc_program(call: Call) -> Value:
    """Its options come later. The headers that it is given by name are unseen, like any other."""
    return Given(Term()), Given(_module(call, call.value(0, "src"), Library.NVRTC, None))


def _nvrtc_options(call: Call) -> Value:
    if isinstance(module := call.value(0, "prog"), Module):
        words = list(_words(call.value(2, "options")))
        module.options, module.has_unknown_options = tuple(filter(None, words)), None in words
    return None


def _core_program(call: Call) -> Value:
    if string_of(call.value(1, "code_type")) in ("ptx", "nvvm"):
        return None
    return _module(call, call.value(0, "code"), Library.CORE, *_words(call.value(2, "options")))


def _core_options(call: Call) -> Value:
    words: list[str | None] = [] if call.is_complete else [None]
    for name, value in call.names.items():
        listed = elements(value) or ()
        if name == "define_macro" and any(elements(each.value) for each in (Given(value), *listed) if each):
            words += _core_macros(value)
        elif name in _CORE_OPTIONS:
            words += [word for word in _words(value, _CORE_OPTIONS[name]) if word or name != "arch"]
        elif name in _CORE_SWITCHES and isinstance(value, Term) and value.value:
            words.append(_CORE_SWITCHES[name])
    return _Options(tuple(words))


def _core_macros(value: Value) -> Iterator[str | None]:
    """A pair is a name with its value. Two bare names would be a list, which we cannot tell from it."""
    parts = [each.value for each in elements(value) or ()]
    texts = list(map(string_of, parts))
    if len(parts) == 2 and all(texts):
        yield from (f"-D{texts[0]}={texts[1]}", None)
    else:
        for part in parts:
            yield from _core_macros(part) if elements(part) else _words(part, "-D")


def _core_configuration(call: Call) -> Value:
    unknown = Given(Term(), call.place)
    grid, block, shared = call.given(0, "grid"), call.given(2, "block"), call.given(3, "shmem_size")
    if call.keywords.keys() - {
        "grid",
        "block",
        "shmem_size",
        "stream",
    }:  # With `cluster`, the grid counts those.
        return _Configuration(unknown, block or unknown, shared or unknown)
    return _Configuration(grid or unknown, block or unknown, shared or _NOTHING)


def _core_launch(call: Call) -> Value:
    """Early releases took the kernel first, and no stream."""
    match call.values:
        case [_, _Configuration() as configuration, Kernel() as kernel, *_]:
            _launch(call, kernel, configuration, call.arguments[3:] if call.is_complete else None)
        case [Kernel() as kernel, _Configuration() as configuration, *_]:
            _launch(call, kernel, configuration, call.arguments[2:] if call.is_complete else None)
    return None


_BY_NAME: dict[str, Callable[[Call], Value]] = {
    "RawKernel": lambda call: _kernel(_cupy(call, call.value(2, "options")), call.value(1, "name")),
    "RawModule": lambda call: _cupy(call, call.value(None, "options")),
    "compile_with_cache": lambda call: _cupy(call, call.value(1, "options")),
    "SourceModule": _source_module,
    "DynamicSourceModule": _source_module,
    "load_inline": _load_inline,
    "_compile_kernel": _compile_kernel,
    "nvrtcCreateProgram": _nvrtc_program,
    "nvrtcCompileProgram": _nvrtc_options,
}
_OF_CORE: dict[str, Callable[[Call], Value]] = {
    "Program": _core_program,
    "ProgramOptions": _core_options,
    "LaunchConfig": _core_configuration,
    "launch": _core_launch,
}
_PACKAGES = ("", "cupy", "pycuda", "torch", "cuda")
"""The first is for a name that `import *` has brought."""


def function(name: str) -> Callable[[Call], Value] | None:
    package, _, last = name.rpartition(".")
    if package.startswith("cuda.core"):
        return _OF_CORE.get(last)
    return _BY_NAME.get(last) if package.partition(".")[0] in _PACKAGES else None


def module_method(module: Module, name: str, call: Call) -> Value:
    if name in ("get_function", "get_kernel"):
        return _kernel(module, call.value(0, "name"))
    return module if name == "compile" else None


def kernel_method(kernel: Kernel, name: str, call: Call) -> Value:
    """PyCUDA's prepared calls convert numbers as their format says, so only their values count."""
    if name in ("prepared_call", "prepared_async_call") and call.is_complete and len(call.arguments) > 1:
        grid, block, *rest = call.arguments
        if elements(block.value) is None:  # In early releases, `prepare` took the block.
            return None
        arguments = tuple(
            each._replace(value=Term(None, each.value.value)) if isinstance(each.value, Term) else each
            for each in rest[name == "prepared_async_call" :]
        )
        untyped = tuple(
            each if isinstance(each.value, Term | Array | Address) else Given(Term()) for each in arguments
        )
        _launch(
            call, kernel, _Configuration(grid, block, call.given(None, "shared_size") or _NOTHING), untyped
        )
    return kernel if name == "prepare" else None


def launched(kernel: Kernel, call: Call) -> None:
    if kernel.module.library is Library.PYCUDA:
        grid, block, shared = (call.given(None, name) for name in ("grid", "block", "shared"))
        arguments = call.arguments if call.is_complete else None
    else:
        grid, block, shared = call.given(0, "grid"), call.given(1, "block"), call.given(3, "shared_mem")
        arguments = elements(call.value(2, "args"))
    _launch(call, kernel, _Configuration(grid or _ONE, block or _ONE, shared or _NOTHING), arguments)


def _launch(
    call: Call, kernel: Kernel, configuration: _Configuration, arguments: tuple[Given, ...] | None
) -> None:
    module, around = kernel.module, call.around
    if arguments is None or module.library is None or len(module.launches) >= _MAX_LAUNCHES:
        return
    copies: dict[Array, Array] = {}

    def as_it_is(value: Value) -> Value:
        if isinstance(value, Address):
            return Address(copies.setdefault(value.array, _snapshot(value.array, around.region)))
        return (
            copies.setdefault(value, _snapshot(value, around.region)) if isinstance(value, Array) else value
        )

    given = tuple(each._replace(value=as_it_is(each.value)) for each in arguments)
    for array in copies:
        array.blank_in = None
    numpy = around.alias_of("numpy") or around.alias_of("cupy")
    module.launches.append(Launch(module.library, kernel.name, call.function, *configuration, given, numpy))


def _snapshot(array: Array, region: object) -> Array:
    """It is still blank if this is the first thing that is done with it."""
    return replace(array, blank_in=region if array.blank_in is region and array.uses <= 1 else None)
