"""Recognises the project's own functions of half-precision numbers, which CUDA's headers may also define."""

from cuda_ls.sema.entities import Function
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.types import Type


def has_half_in_signature(function: Function) -> bool:
    resolver, node = Resolver(function.item, function.scope), function.node
    written = [node.returns, *(parameter.type for parameter in node.parameters)]
    return any(_is_half(resolver.type_of(type).value_type) for type in written if type)


def _is_half(type: Type) -> bool:
    """It is one of a library's types such as `__half`, `half2` or `__nv_bfloat16`."""
    is_own = type.record is not None and type.record.scope is not None
    return not is_own and ("half" in type.name or "bfloat" in type.name)
