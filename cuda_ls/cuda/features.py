"""The lowest architecture of each feature of device code."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.ptx import asm_text, opcodes
from cuda_ls.cuda.toolkits import Toolkit

LAUNCH = "<<<>>>"
HALF_OPERATOR = "arithmetic on __half"


class Feature(NamedTuple):
    names: str
    """A pattern for the name or, for inline PTX, for the instruction."""
    lowest: Arch
    operand: str | None = None
    """A pattern for the type that it works on."""
    before: Toolkit | None = None
    """From this toolkit on it is emulated on older architectures."""
    only: tuple[str, Callable[[Arch], bool]] | None = None
    """For what later architectures lack again: which have it, in words and as a test."""
    in_shared: bool = False

    def exists_on(self, arch: Arch) -> bool:
        return self.only[1](arch) if self.only else arch >= self.lowest


_ATOMIC = "atomic(?:Add|Sub|Exch|Min|Max|Inc|Dec|CAS|And|Or|Xor)"
_WIDE = "(?:unsigned )?long long"
_EMULATED = Toolkit(12, 2)

# Of the rows that match, the last one counts.
FUNCTIONS = (
    Feature(_ATOMIC, Arch(1, 1)),
    Feature(_ATOMIC, Arch(1, 2), in_shared=True),
    Feature("atomic(?:Add|Exch|CAS)", Arch(1, 2), _WIDE),
    Feature("__any|__all", Arch(1, 2)),
    Feature("atomic(?:Add|Exch|CAS)", Arch(2, 0), _WIDE, in_shared=True),
    Feature("atomicAdd", Arch(2, 0), "float"),
    Feature(
        "__ballot|__syncthreads_(?:count|and|or)|__threadfence_system|surf[123]D(?:read|write)", Arch(2, 0)
    ),
    Feature("printf|assert|malloc|free", Arch(2, 0)),
    Feature(
        "__shfl(?:_up|_down|_xor)?(?:_sync)?|__(?:ballot|any|all)_sync|__syncwarp|__activemask", Arch(3, 0)
    ),
    Feature("__ldg|__ldcg|__stcg|__funnelshift_[lr]c?", Arch(3, 2)),
    Feature("atomic(?:Min|Max|And|Or|Xor)", Arch(3, 2), _WIDE),
    Feature(LAUNCH, Arch(3, 5)),
    Feature("__hfma2?|hexp", Arch(5, 3), "__half2?"),
    Feature(
        f"__h(?:add|sub|mul|div)2?|__h(?:lt|le|gt|ge|eq|ne)|hsqrt|{HALF_OPERATOR}",
        Arch(5, 3),
        "__half2?",
        _EMULATED,
    ),
    Feature("atomicAdd", Arch(6, 0), "double"),
    Feature("atomicAdd", Arch(6, 0), "__half2", _EMULATED),
    Feature(f"{_ATOMIC}_(?:system|block)", Arch(6, 0)),
    Feature("__dp4a|__dp2a_(?:lo|hi)", Arch(6, 1)),
    Feature("wmma::fragment|__match_(?:any|all)_sync|__nanosleep|__grid_constant__", Arch(7, 0)),
    Feature("atomicAdd", Arch(7, 0), "__half|__nv_bfloat16"),
    Feature("atomicCAS", Arch(7, 0), "unsigned short"),
    Feature("wmma::fragment", Arch(7, 2), "(?:un)?signed char"),
    Feature("__reduce_(?:add|min|max|and|or|xor)_sync", Arch(8, 0)),
    Feature("wmma::fragment", Arch(8, 0), "__nv_bfloat16|double|tf32"),
    Feature("__hfma2?", Arch(8, 0), "__nv_bfloat162?"),
    Feature("__hmul|hsqrt|atomicAdd", Arch(8, 0), "__nv_bfloat162?", _EMULATED),
    Feature("__cluster_dims__|this_cluster", Arch(9, 0)),
    Feature("atomicAdd", Arch(9, 0), "float[24]"),
    Feature("__ffma2_rn", Arch(10, 0)),
)

INSTRUCTIONS = (
    Feature(r"ldmatrix|tanh\.approx|mma\.sync\.aligned\.m16n8k8", Arch(7, 5)),
    Feature(r"cp\.async|mbarrier|redux\.sync|mma\.sync\.aligned\.m16n8k16", Arch(8, 0)),
    Feature(r"cvt\.[\w.]*\.(?:e4m3|e5m2)x2", Arch(8, 9)),
    Feature(r"cp\.async\.bulk|stmatrix|griddepcontrol", Arch(9, 0)),
    Feature(
        "setmaxnreg",
        Arch(9, 0, "a"),
        only=("sm_90a, or a later `a` or `f` target", lambda arch: bool(arch.suffix)),
    ),
    Feature("wgmma", Arch(9, 0, "a"), only=("sm_90a", lambda arch: arch == Arch(9, 0, "a"))),
    Feature(
        "tcgen05",
        Arch(10, 0, "a"),
        only=(
            "an `a` or `f` target of 10.x or 11.0",
            lambda arch: bool(arch.suffix) and arch.major in (10, 11),
        ),
    ),
)

_ANY_FUNCTION = re.compile("|".join(feature.names for feature in FUNCTIONS))


def feature_of(name: str, operand: str, in_shared: bool, toolkit: Toolkit | None) -> Feature | None:
    for feature in reversed(FUNCTIONS) if _ANY_FUNCTION.fullmatch(name) else ():
        applies = feature.before is None or (toolkit is not None and toolkit < feature.before)
        if (
            applies
            and in_shared >= feature.in_shared
            and re.fullmatch(feature.names, name)
            and re.fullmatch(feature.operand or ".*", operand)
        ):
            return feature
    return None


def features_of_ptx(literals: Iterable[str]) -> list[tuple[str, Feature]]:
    """Of the string literals of an `asm` statement, each with the instruction as it is written."""
    written = list(opcodes(asm_text(" ".join(literals))))
    return [
        (found[1], feature)
        for feature in reversed(INSTRUCTIONS)
        for opcode in written
        if (found := re.match(rf"({feature.names})(?:\.|$)", opcode))
    ]
