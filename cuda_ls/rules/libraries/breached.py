"""The findings of older rules that a library's call shows in a run, and the wording that they share."""

from collections.abc import Iterator

from cuda_ls.analysis.libraries.breaches import Breach, Contract, argument_of, breaches, function_of
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.lint.finding import Finding, Related
from cuda_ls.rules.kernels.witnessed import finding, given, sentence


def breach_finding(breach: Breach, message: str) -> Finding:
    storage = breach.storage
    site = storage.place.site if storage else None
    origin = (
        [Related(site.span, "declared here" if storage.name else "allocated here")]
        if storage and site
        else []
    )
    return finding(breach, sentence(message), *origin)


def host_memory_in_libraries(outcome: Outcome) -> Iterator[Finding]:
    for breach in breaches(outcome, Contract.DEVICE_MEMORY):
        yield breach_finding(
            breach,
            f"`{argument_of(breach).text}` is ordinary host memory, but {function_of(breach)} uses it on "
            "the device, which stops with an illegal memory access. Give it device or managed memory.",
        )


def device_memory_in_libraries(outcome: Outcome) -> Iterator[Finding]:
    for breach in breaches(outcome, Contract.HOST_MEMORY):
        yield breach_finding(
            breach,
            f"`{argument_of(breach).text}` is device memory, but {function_of(breach)} runs on the host "
            "here, and crashes. Pass `thrust::device` as the policy, or wrap the pointers in "
            "`thrust::device_ptr`.",
        )


def is_padded(breach: Breach) -> bool:
    """The matrix would fit, but for its leading dimension."""
    rows, columns, _, room = breach.numbers
    return rows > 1 and rows * columns <= room


def overruns_in_libraries(outcome: Outcome) -> Iterator[Finding]:
    for breach in breaches(outcome, Contract.ROOM):
        rows, columns, leading, room = breach.numbers
        if not is_padded(breach):
            yield breach_finding(
                breach,
                f"{function_of(breach)} goes through {leading * (columns - 1) + rows:,} elements of "
                f"`{argument_of(breach).text}`, which has {room:,}{given(breach)}. Correct the count, or the "
                "allocation.",
            )
