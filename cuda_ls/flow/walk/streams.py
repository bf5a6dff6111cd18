"""Host calls that release memory, wait for the device, or give it work without a launch."""

from cuda_ls.cuda import host_library
from cuda_ls.cuda.api import Api, ApiRole, Effect, MemorySpace
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import Buffer, BufferKind, Symbol, of, pointer_into
from cuda_ls.flow.values import Operand, Value
from cuda_ls.flow.walk.accesses import start_of, touch
from cuda_ls.flow.walk.core import Walk
from cuda_ls.sema import types
from cuda_ls.sema.types import UNKNOWN, VOID
from cuda_ls.syntax import tree

_NEVER_WAIT = (Effect.QUEUES, Effect.READS_LAST_ERROR, Effect.READS_ONLY, Effect.EXITS, Effect.LAUNCHES)


def apply_to_streams(walk: Walk, api: Api, call: CallSite, roles: dict[ApiRole, Operand]) -> None:
    """Record a call of the API table that takes no size."""
    out = roles[ApiRole.OUT].value.pointer if ApiRole.OUT in roles else None
    place = out.pointee if out else None
    if api.effect is Effect.RELEASES and ApiRole.DST in roles:
        walk.act(ActionKind.RELEASES, api.name, call.name_site, [roles[ApiRole.DST]])
    elif api.effect is Effect.RELEASES and api.roles:
        pass  # A stream or an event goes once its work is done, and the host does not wait for that.
    elif api.effect is Effect.CREATES:
        if out and place:
            walk.write(place, Value(out.element or UNKNOWN, of(Symbol())))
    elif api.effect is Effect.LOCATES:
        if place and ApiRole.SRC in roles:
            walk.write(place, roles[ApiRole.SRC].value)
        elif place:
            variable = roles[ApiRole.SRC_SYMBOL].value.meaning if ApiRole.SRC_SYMBOL in roles else None
            is_managed = isinstance(variable, Buffer) and variable.home is MemorySpace.MANAGED
            view = pointer_into(
                Buffer(
                    None,
                    MemorySpace.MANAGED if is_managed else MemorySpace.DEVICE,
                    call.site,
                    BufferKind.VIEW,
                    api.name,
                )
            )
            walk.write(place, Value(types.pointer_to(VOID), pointer=view))
    elif api.effect in (Effect.WAITS, Effect.RECORDS, Effect.ORDERS):
        walk.act(ActionKind(api.effect.value), api.name, call.name_site, list(roles.values()))
    elif api.effect not in _NEVER_WAIT:
        walk.act(ActionKind.WAITS, api.name, call.name_site)
        if api.name.startswith("cub::"):
            walk.act(ActionKind.CUB, api.name, call.site, [Operand(Value(), call.name_site), *call.arguments])


def note_host_call(walk: Walk, call: CallSite, name: tree.Name) -> None:
    """A call of a library that we know by its name alone."""
    scope = name.scope.name if name.scope else ""
    if scope == "thrust":
        if host_library.THRUST_ALGORITHM.match(call.name) and call.arguments:
            walk.act(ActionKind.THRUST, call.name, call.name_site, call.arguments[:1])
    elif call.name in host_library.CLOCKS:
        walk.act(ActionKind.CLOCK, call.name, call.site)
    elif call.name in host_library.HOST_ACCESSES and _is_standard(walk, call, scope):
        modes = host_library.HOST_ACCESSES[call.name]
        for mode, (value, site) in zip(modes, call.arguments, strict=False):
            if mode and value.pointer and value.type.name != types.PROXY:
                touch(walk, start_of(value.pointer), AccessMode(mode), site, value.type.inner or UNKNOWN)


def _is_standard(walk: Walk, call: CallSite, scope: str) -> bool:
    """A project's own `sort` or `fill` may well launch a kernel."""
    if scope == "std":
        return True
    if scope or walk.scope.uses_unseen("thrust") or walk.scope.find(call.name):
        return False
    is_range = len(call.arguments) > 1 and all(value.pointer for value, _ in call.arguments[:2])
    return call.name in host_library.TAKE_NO_RANGE or (is_range and walk.scope.uses_unseen("std"))


def call_policy(owner: Operand, call: CallSite) -> Value | None:
    """`thrust::cuda::par.on(stream)`."""
    return Value() if call.name == "on" and owner.value.unseen_name == host_library.DEFAULT_POLICY else None
