"""The program's uses of CUDA's own names, judged against the feature and removal tables."""

from collections.abc import Iterator

from cuda_ls.cuda import removals
from cuda_ls.cuda.features import Feature, feature_of, features_of_ptx
from cuda_ls.cuda.removals import Removal
from cuda_ls.model.effects import Summary, Use
from cuda_ls.model.passes.memo import device_functions, for_each, functions
from cuda_ls.model.program import Program
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def feature_uses(program: Program) -> Iterator[tuple[str, Use, Feature]]:
    """Those that are certainly compiled, each with the feature's name for the user."""
    candidates = [*_in_device_code(program), *_in_lambdas(program)]
    kernels = [each for each in program.kernels if not _is_generic(each)] if candidates else []
    emitted = {each for kernel in kernels for each in program.called_by(kernel)}
    for summary, name, use, feature in candidates:
        # ptxas sees only what a kernel reaches.
        is_compiled = summary in emitted or (
            use.kind != "asm" and (summary.function.runs_on_device or summary.has_device_lambda)
        )
        # A header that we cannot see may supply its own `atomicAdd`, as many do.
        if is_compiled and (program.device.macros.complete or not use.name.startswith("atomic")):
            yield name, use, feature


def _features(program: Program, summary: Summary) -> Iterator[tuple[Summary, str, Use, Feature]]:
    for use in summary.uses if not (_is_generic(summary) or summary.function.item.uncertain) else ():
        if not use.on_device:
            continue
        if use.kind == "asm":
            # Constant conditions are folded before ptxas runs.
            may_fold = any(
                symbol.name.startswith("__CUDA_ARCH") for guard in use.guards for symbol in guard.symbols
            )
            if not may_fold and not any(guard.constant == 0 for guard in use.guards):
                yield from ((summary, name, use, feature) for name, feature in features_of_ptx(use.name))
            continue
        pointer = use.arguments[0].pointer if use.arguments else None
        in_shared = bool(pointer and pointer.buffer and pointer.buffer.home == "shared")
        if feature := feature_of(use.name, use.operand, in_shared, program.target.toolkit):
            has_operand = feature.operand and use.kind == "call"
            yield (
                summary,
                f"{use.name}({use.operand}{'*' * bool(pointer)})" if has_operand else use.name,
                use,
                feature,
            )


_in_device_code = for_each(device_functions)(_features)


@for_each(functions)
def _in_lambdas(program: Program, summary: Summary) -> Iterator[tuple[Summary, str, Use, Feature]]:
    if summary.has_device_lambda and summary.function.runs_on_host:
        yield from _features(program, summary)


def _is_generic(summary: Summary) -> bool:
    return summary.instance is not None and summary.instance.is_generic


def _may_be_gone(program: Program, summary: Summary) -> list[Use]:
    uses = [] if summary.function.item.uncertain else summary.uses
    return [use for use in uses if use.name in _AFFECTED or "Symbol" in use.name]


_AFFECTED = {
    *removals.REMOVALS,
    *removals.TAKE_A_LOCATION,
    *removals.UNSYNCED_WARP_FUNCTIONS,
    "cudaDeviceSynchronize",
}
_gone_from_code, _gone_from_device = (for_each(each)(_may_be_gone) for each in (functions, device_functions))


def library_uses(program: Program) -> Iterator[Use]:
    """Those of names that a toolkit may deprecate or remove."""
    yield from _gone_from_code(program)
    yield from _gone_from_device(program)
    for item in program.host.items:
        for node in item.parsed.declarations if program.host.is_own(item) and not item.uncertain else ():
            type = node.type if isinstance(node, tree.Variable) else None
            if (
                isinstance(type, tree.Name)
                and type.arguments
                and not type.scope
                and not program.host.scope.find(type.name)
            ):
                yield Use("template", type.name, Site(item, type.start, type.start + len(type.name)))


def removal_of(program: Program, use: Use) -> tuple[str, Removal] | None:
    """With the words for what is gone."""
    name, arguments = use.name, use.arguments
    if name == "cudaDeviceSynchronize" and use.on_device and not use.on_host:
        is_kept = program.host.macros.current("CUDA_FORCE_CDP1_IF_SUPPORTED")
        return None if is_kept else (f"`{name}` in device code", removals.DEVICE_SYNCHRONIZE)
    if "Symbol" in name and name.startswith("cuda"):
        position = 0 if "ToSymbol" in name else 1
        if len(arguments) > position and isinstance(arguments[position].meaning, tree.Literal):
            return f"A string as the symbol of `{name}`", removals.STRING_SYMBOL
    if (position := removals.TAKE_A_LOCATION.get(name, len(arguments))) < len(arguments):
        device = arguments[position]
        if device.type.is_integer or device.meaning == "cudaCpuDeviceId":
            return f"`{name}` with a device's number", removals.DEVICE_NUMBER
    removal = removals.REMOVALS.get(name)
    if removal is None or removal.arguments not in (None, len(arguments)):
        return None
    if name in ("texture", "surface") and use.kind != "template":
        return None
    # A name without CUDA's prefix may be the project's own, from a header that we cannot see.
    is_plain_function = use.kind == "call" and not name.startswith("cu")
    if is_plain_function and not (use.on_device and program.host.macros.complete):
        return None
    return f"`{name}`" + (
        f" with {removal.arguments} arguments" if (removal.arguments or 0) > 1 else ""
    ), removal
