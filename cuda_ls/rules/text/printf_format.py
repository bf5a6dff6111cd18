"""The arguments of a `printf` differ from its format, in number or in kind.

It compiles, and prints garbage or crashes, often in the error path that no test takes. In a kernel, a `half`
or a vector type does not become a `double`, and an integer of the wrong size spoils the values after it too.

Bad:
    __global__ void show(const float *x) { printf("%d\\n", x[threadIdx.x]); }
Good:
    __global__ void show(const float *x) { printf("%f\\n", x[threadIdx.x]); }

`fprintf`, `sprintf` and `snprintf` are checked too, in CUDA files and in device code.

Not reported: a format that is no literal, a wrong sign, an integer of another size on the host, and a
template in which some instance is right or a test of the type picks the format.

Fix: changes the conversion to fit the argument, or converts a `half`, a status or a `std::string`. Unsafe,
because it may be the argument that is wrong.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import Precedence
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.text.formats import Kind, WrongKind, WrongNumber, letters_of, wrong_formats
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import as_operand, replace, wrap
from cuda_ls.text.edits import Edit

_WORD = 4
_TO_FLOAT = {"__half": "__half2float", "__nv_bfloat16": "__bfloat162float"}


@rule("printf-format", Severity.WARNING, per_arch=True)
def printf_format(program: Program) -> Iterator[Finding]:
    for wrong in wrong_formats(program):
        yield _number(wrong) if isinstance(wrong, WrongNumber) else _kind(wrong)


def _number(wrong: WrongNumber) -> Finding:
    call, wanted, given = wrong
    effect = "it prints garbage for the rest" if given < wanted else "the rest is not printed"
    message = (
        f"The format takes {wanted} value{'s' * (wanted != 1)}, and `{call.name}` gets {given}: {effect}."
    )
    return Finding(call.name_site.span, message)


def _kind(wrong: WrongKind) -> Finding:
    slot, size = wrong.slot, wrong.type.size or 0
    wanted = f"{'a 64' if size <= _WORD else 'a 32'}-bit integer" if wrong.kind is slot.kind else slot.kind
    effect = "crashes or prints garbage" if slot.kind is Kind.STRING else "prints a wrong value"
    message = (
        f"`{slot.text}` takes {wanted}, but `{wrong.argument.text}` is a `{wrong.type}`, so this {effect}."
    )
    return Finding(wrong.argument.span, message, fixes=partial(_fixes, wrong))


def _fixes(wrong: WrongKind) -> Iterator[Fix | None]:
    type, argument, wanted = wrong.type, wrong.argument, wrong.slot.kind
    if wanted is Kind.REAL and type.name in _TO_FLOAT:
        yield offer("Convert it to `float`", wrap(argument, f"{_TO_FLOAT[type.name]}(", ")"))
    elif wanted is Kind.STRING and type.family and type.family.describe:
        yield offer("Print its description", wrap(argument, f"{type.family.describe}(", ")"))
    elif wanted is Kind.STRING and type.name == "string":
        yield offer(
            "Add `.c_str()`", replace(argument, f"{as_operand(argument, Precedence.POSTFIX)}.c_str()")
        )
    elif (span := letters_of(wrong.format, wrong.slot)) and (letters := _conversion_for(wrong)):
        yield offer(f"Use `%{letters}`", [Edit(span, letters)])


def _conversion_for(wrong: WrongKind) -> str | None:
    type = wrong.type
    if wrong.kind is Kind.INTEGER:
        letter = "u" if type.key.startswith("unsigned") else "d"
        own = wrong.slot.text[-1] if wrong.slot.text[-1] in "xXo" else letter
        return f"ll{own}" if (type.size or 0) > _WORD else own
    if type.inner:
        return "s" if type.inner.key == "char" else "p"
    return "f" if type.key in ("float", "double") else None
