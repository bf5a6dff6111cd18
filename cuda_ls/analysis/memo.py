"""Passes that look at one function at a time, and keep their results while the user types elsewhere.

Such a pass may rely on the function, on what it calls, on the kernels that it launches, on the target, and on
the facts in `_shared_basis`. Anything else about the file is for its caller to bring in.
"""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TypeVar

from cuda_ls.analysis.extents import length_fields
from cuda_ls.analysis.other_files import kernel_of
from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import Results, Summary

_Subject = TypeVar("_Subject")
_Found = TypeVar("_Found")
Subjects = Callable[[Program], list[tuple[_Subject, Results]]]


class _Kept(dict[object, tuple[object, Results]]):
    """A function's results, each with the basis on which it holds."""


def for_each(
    subjects: Subjects[_Subject],
) -> Callable[[Callable[[Program, _Subject], Iterable[_Found]]], Callable[[Program], list[_Found]]]:
    """Makes a pass over the whole file from one over a function."""

    def decorate(run: Callable[[Program, _Subject], Iterable[_Found]]) -> Callable[[Program], list[_Found]]:
        @wraps(run)
        def gather(program: Program) -> list[_Found]:
            found: list[_Found] = []
            for subject, results in program.result(subjects):
                own = results.get(run)
                if own is None:
                    own = results[run] = tuple(run(program, subject))
                if own:
                    found += own
            return found

        return gather

    return decorate


def results_of(program: Program, summary: Summary, purpose: str, basis: object) -> Results:
    """Empty if they were worked out on another basis."""
    kept, key = summary.facts(_Kept), (purpose, program.archs)
    known = kept.get(key)
    if known is None or known[0] != basis:
        known = kept[key] = basis, {}
    return known[1]


def _shared_basis(program: Program) -> object:
    storing = [each for each in program.host_code if each.stores or each.registers]
    return program.target, program.pinned_types, storing, program.result(length_fields)


def _with_results(program: Program, summaries: list[Summary]) -> list[tuple[Summary, Results]]:
    shared = program.result(_shared_basis)
    return [
        (
            each,
            results_of(
                program, each, "function", (shared, [kernel_of(program, launch) for launch in each.launches])
            ),
        )
        for each in summaries
    ]


def functions(program: Program) -> list[tuple[Summary, Results]]:
    """Of `program.code`."""
    return _with_results(program, program.code)


def host_functions(program: Program) -> list[tuple[Summary, Results]]:
    """Those that run on the host alone."""
    return [each for each in program.result(functions) if not each[0].function.runs_on_device]


def device_functions(program: Program) -> list[tuple[Summary, Results]]:
    return [(each, results_of(program, each, "device", program.target)) for each in program.device_code]


def kernels(program: Program) -> list[tuple[Summary, Results]]:
    return [each for each in program.result(device_functions) if each[0].function.is_kernel]
