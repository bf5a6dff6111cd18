"""The program's uses of CUDA's own names, judged against the feature and removal tables."""

from collections.abc import Iterator

from cuda_ls.cuda import removals
from cuda_ls.cuda.features import Feature, feature_of, features_of_ptx
from cuda_ls.cuda.removals import Removal
from cuda_ls.model.effects import Summary, Use
from cuda_ls.model.program import Program
from cuda_ls.model.sizes import Symbol
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def feature_uses(program: Program) -> Iterator[tuple[str, Use, Feature]]:
    """Those that are certainly compiled, each with the feature's name for the user."""
    emitted = {
        each for kernel in program.kernels if not _is_generic(kernel) for each in program.called_by(kernel)
    }
    for summary in program.device_code + [each for each in program.host_code if each.has_device_lambda]:
        function = summary.function
        if _is_generic(summary) or function.item.uncertain:
            continue
        for use in summary.uses:
            if not use.on_device or not (
                function.runs_on_device or summary in emitted or summary.has_device_lambda
            ):
                continue
            if use.kind == "asm":
                # ptxas sees only what a kernel reaches, after constant conditions are folded.
                may_fold = any(
                    isinstance(atom, Symbol) and atom.name.startswith("__CUDA_ARCH")
                    for guard in use.guards
                    for atom in guard.atoms
                )
                if (
                    summary in emitted
                    and not may_fold
                    and not any(guard.constant == 0 for guard in use.guards)
                ):
                    yield from ((name, use, feature) for name, feature in features_of_ptx(use.name))
                continue
            pointer = use.arguments[0].pointer if use.arguments else None
            in_shared = bool(pointer and pointer.buffer and pointer.buffer.home == "shared")
            feature = feature_of(use.name, use.operand, in_shared, program.target.toolkit)
            # A header that we cannot see may supply its own `atomicAdd`, as many do.
            if feature and (program.device.macros.complete or not use.name.startswith("atomic")):
                yield (
                    f"{use.name}({use.operand}{'*' * bool(pointer)})"
                    if feature.operand and use.kind == "call"
                    else use.name,
                    use,
                    feature,
                )


def _is_generic(summary: Summary) -> bool:
    return summary.instance is not None and summary.instance.is_generic


def library_uses(program: Program) -> Iterator[Use]:
    for summary in dict.fromkeys(program.code + program.device_code):
        if not summary.function.item.uncertain:
            yield from summary.uses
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
